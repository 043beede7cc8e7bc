"use strict";
const TRACE_SECONDS = 10;
const PICTURE_MS = 60;  // at most about 15 pictures a second, to spare the device
const EYES = ["right_eye", "left_eye"];
const $ = (selector) => document.querySelector(selector);
const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const figure = (value, unit = "", factor = 1) => (value == null ? "–" : Math.round(value * factor) + unit);

let recent = [];  // every result of the trace's span, with when it came
let stream = null;

function listen() {
  stream?.close();
  stream = null;
  recent = [];
  if (document.hidden) return;
  stream = new EventSource(`results${location.search}`);
  stream.onmessage = ({ data }) => {
    const result = JSON.parse(data);
    if (result.time < recent.at(-1)?.time) recent = [];  // the device has restarted
    recent.push({ ...result, came: performance.now() });
    while (result.time - recent[0].time > TRACE_SECONDS || recent.length > 5000) recent.shift();
    for (const event of result.events) {
      const length = event.duration == null ? "" : ` (${event.duration.toFixed(2)} s)`;
      $("#event dd").textContent = `${event.kind.replace("_", " ")}${length} at ${new Date().toLocaleTimeString()}`;
    }
  };
}

// Asking for one picture at a time keeps a slow link current, and a hidden page costs the device nothing.
async function watch() {
  for (;;) {
    const turn = pause(PICTURE_MS);
    if (!document.hidden) {
      try {
        const response = await fetch(`frame${location.search}`, { signal: AbortSignal.timeout(12000) });
        if (response.ok) await show(await response.json());
        else if (response.status === 403) await fail("Wrong token", "The token has changed: open the new address.");
        else await fail("No frames", "The device is running, but no frames are coming.");
        if (response.ok && stream?.readyState === EventSource.CLOSED) listen();
      } catch {
        await fail("Offline", "The device does not answer. Trying again…");
      }
    }
    await turn;
  }
}

async function fail(status, notice) {
  recent = [];
  await show({ result: { faces: [] }, eyes: {} }, [status, "bad", notice]);
  await pause(1000);
}

async function decode(address) {
  if (!address) return null;
  const image = new Image();
  image.src = address;
  await image.decode();
  return image;
}

async function show({ result, picture, eyes }, verdict = judge(result)) {
  const [image, ...eyeImages] = await Promise.all([picture, ...EYES.map((name) => eyes[name]?.picture)].map(decode));
  const face = result.faces[0];
  drawPicture(image, result);
  EYES.forEach((name, index) => drawEye(name, eyeImages[index], eyes[name], face?.[name]));
  if (face) $("#right_eye").style.order = face.right_eye.x > face.left_eye.x ? 1 : 0;  // as in the picture
  drawTrace();
  $("#status").className = verdict[1];
  const texts = {
    status: verdict[0],
    notice: verdict[2],
    fps: image ? frameRate() : "–",
    size: image ? `${result.width}×${result.height}` : "–",
    model: result.model ?? "–",
    distance: figure(face?.position_mm?.[2], " cm", 0.1),
    blinks: figure(face?.blink_rate),
    perclos: figure(face?.perclos, "%", 100),
    yaw: figure(face?.yaw, "°"),
    pitch: figure(face?.pitch, "°"),
    roll: figure(face?.roll, "°"),
  };
  for (const [id, text] of Object.entries(texts)) if ($(`#${id}`).textContent !== text) $(`#${id}`).textContent = text;
}

function judge({ camera, faces }) {
  if (camera === "lost") return ["No camera", "bad", "No picture from the camera. Check its cable."];
  if (!faces.length) return ["Nobody there", "", ""];
  const [{ right_eye: right, left_eye: left }] = faces;
  const small = Math.hypot(right.x - left.x, right.y - left.y) < 20;
  const advice = small ? "The face is small: move the camera closer, or raise --size." : "";
  return [faces.length > 1 ? `Tracking ${faces.length} faces` : "Tracking", "good", advice];
}

function frameRate() {
  const last = recent.at(-1);
  const first = recent.findLast((result) => last.came - result.came > 2000) ?? recent[0];
  if (!last || last.came - first.came < 500) return "–";
  const rate = (1000 * (last.frame - first.frame)) / (last.came - first.came);
  return rate.toFixed(rate < 9.5 ? 1 : 0);
}

// Sizing a canvas also clears it. The returned pen draws in the units given.
function pen(canvas, width, height, scale) {
  canvas.width = Math.round(width * scale);
  canvas.height = Math.round(height * scale);
  const context = canvas.getContext("2d");
  context.scale(scale, scale);
  context.lineCap = context.lineJoin = "round";
  context.imageSmoothingQuality = "high";
  return context;
}

function stroke(context, points) {
  context.beginPath();
  for (const [x, y] of points) context.lineTo(x, y);
  context.stroke();
}

function drawPicture(image, { width, height, faces }) {
  const canvas = $("#picture");
  if (!image) return pen(canvas, canvas.width, canvas.height, 1);
  const shown = Math.max(canvas.clientWidth, 1) / width;
  const context = pen(canvas, width, height, shown * devicePixelRatio);
  context.drawImage(image, 0, 0, width, height);
  context.translate(0.5, 0.5);  // results count from the centre of the first pixel
  context.lineWidth = (canvas.clientWidth > 500 ? 2 : 1.25) / shown;
  for (const { box: [left, top, across, down], right_eye: right, left_eye: other } of faces) {
    const arm = 0.16 * Math.min(across, down);
    context.strokeStyle = "#40c8ff";
    for (const [x, dx] of [[left, arm], [left + across, -arm]]) {
      for (const [y, dy] of [[top, arm], [top + down, -arm]]) stroke(context, [[x + dx, y], [x, y], [x, y + dy]]);
    }
    for (const eye of [right, other]) markEye(context, eye, 0.11 * Math.hypot(right.x - other.x, right.y - other.y));
  }
}

function markEye(context, eye, radius) {
  const unsure = eye.confidence != null && eye.confidence < 0.5;
  context.strokeStyle = context.fillStyle = colour(eye.closed ? "shut" : unsure ? "faint" : "good");
  if (eye.closed && eye.inner) return stroke(context, [eye.inner, eye.outer]);
  context.beginPath();
  context.arc(eye.x, eye.y, radius, 0, 2 * Math.PI);
  context.stroke();
  for (const [x, y] of [[eye.x, eye.y], eye.inner, eye.outer].filter(Boolean)) {
    context.beginPath();
    context.arc(x, y, context.lineWidth, 0, 2 * Math.PI);
    context.fill();
  }
}

function drawEye(name, image, view, eye) {
  const context = pen($(`#${name} canvas`), 240, 160, 2);
  $(`#${name} b`).textContent = !eye || eye.openness == null ? "–"
    : eye.closed == null ? "hidden" : eye.closed ? "shut" : figure(eye.openness, "% open", 100);
  context.fillRect(0, 0, 240, 160);
  if (!image) return;
  context.drawImage(image, 0, 0);
  context.transform(view.zoom, 0, 0, view.zoom, 0.5 - view.zoom * view.left, 0.5 - view.zoom * view.top);
  context.lineWidth = 2 / view.zoom;
  markEye(context, eye, 35 / view.zoom);
}

function drawTrace() {
  const canvas = $("#trace");
  const { clientWidth: width, clientHeight: height } = canvas;
  const context = pen(canvas, width, height, devicePixelRatio);
  const left = 50;
  const x = (time) => left + (width - left - 10) * (1 - (recent.at(-1).time - time) / TRACE_SECONDS);
  const y = (openness) => height - 12 - (height - 20) * openness;
  context.font = `12px ${getComputedStyle(canvas).fontFamily}`;
  context.fillStyle = colour("faint");
  context.strokeStyle = colour("line");
  for (const [level, label] of [[0, "shut"], [0.5, ""], [1, "open"]]) {
    stroke(context, [[left, y(level)], [width - 10, y(level)]]);
    context.fillText(label, 10, y(level) + 4);
  }
  context.lineWidth = 2;
  for (const name of EYES) {
    context.strokeStyle = colour(name.split("_")[0]);
    context.beginPath();
    let joined = false;  // the line breaks where there was no face
    for (const { time, faces } of recent) {
      const openness = faces[0]?.[name].openness;
      if (openness != null) context[joined ? "lineTo" : "moveTo"](x(time), y(openness));
      joined = openness != null;
    }
    context.stroke();
  }
}

document.addEventListener("visibilitychange", listen);
listen();
watch();
