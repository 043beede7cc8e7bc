Virtual0:
  model: replay
  frames:
    path: /opt/frames/
  supported_formats:
    - width: 320
      height: 240
      frame_rates: [30]
