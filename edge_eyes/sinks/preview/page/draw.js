// The canvases: the picture, the magnified eyes and the trace.
const TRACE_SECONDS = 10;
const EYES = ["right_eye", "left_eye"];
const $ = (selector) => document.querySelector(selector);
const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
const figure = (value, unit = "", factor = 1) => (value == null ? "–" : Math.round(value * factor) + unit);

function setText(selector, text) {
  if ($(selector).textContent !== text) $(selector).textContent = text;
}

async function decode(address) {
  if (!address) return null;
  const image = new Image();
  image.src = address;
  await image.decode();
  return image;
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

// The picture keeps its shape inside the canvas's box. This is its size on the page, per pixel of the frame.
function shownScale({ width, height }) {
  const { clientWidth, clientHeight } = $("#picture");
  return Math.max(Math.min(clientWidth / width, clientHeight / height), 1e-3);
}

function drawPicture(image, result, chosenId) {
  const canvas = $("#picture");
  if (!image) return pen(canvas, canvas.width, canvas.height, 1);
  const { width, height, faces } = result;
  canvas.style.aspectRatio = `${width} / ${height}`;
  const shown = shownScale(result);
  const context = pen(canvas, width, height, shown * devicePixelRatio);
  context.drawImage(image, 0, 0, width, height);
  context.translate(0.5, 0.5);  // results count from the centre of the first pixel
  context.lineWidth = (shown * width > 500 ? 2 : 1.25) / shown;
  for (const { id, box: [left, top, across, down], right_eye: right, left_eye: other } of faces) {
    const arm = 0.16 * Math.min(across, down);
    context.strokeStyle = context.fillStyle = colour(id === chosenId ? "right" : "text");
    for (const [x, dx] of [[left, arm], [left + across, -arm]]) {
      for (const [y, dy] of [[top, arm], [top + down, -arm]]) stroke(context, [[x + dx, y], [x, y], [x, y + dy]]);
    }
    if (faces.length > 1) label(context, `Face ${id}`, Math.max(left, 0), Math.max(top - 22 / shown, 0), 1 / shown);
    for (const eye of [right, other]) markEye(context, eye, 0.11 * Math.hypot(right.x - other.x, right.y - other.y));
  }
}

function label(context, text, x, y, unit) {
  context.font = `600 ${13 * unit}px ${getComputedStyle(document.body).fontFamily}`;
  context.fillRect(x, y, context.measureText(text).width + 10 * unit, 19 * unit);
  context.fillStyle = colour("page");
  context.fillText(text, x + 5 * unit, y + 14 * unit);
}

function faceAt({ clientX, clientY }, result) {
  const frame = $("#picture").getBoundingClientRect();
  const x = (clientX - frame.left - frame.width / 2) / shownScale(result) + result.width / 2;
  const y = (clientY - frame.top - frame.height / 2) / shownScale(result) + result.height / 2;
  const apart = ({ box: [left, top, across, down] }) => Math.hypot(left + across / 2 - x, top + down / 2 - y) / across;
  return result.faces.filter((face) => apart(face) < 1).sort((one, other) => apart(one) - apart(other))[0];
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
  const lids = eye?.closed == null ? "hidden" : eye.closed ? "shut" : figure(eye.openness, "% open", 100);
  setText(`#${name} b`, eye?.confidence == null ? "–" : lids);
  context.fillRect(0, 0, 240, 160);
  if (!image) return;
  context.drawImage(image, 0, 0);
  context.transform(view.zoom, 0, 0, view.zoom, 0.5 - view.zoom * view.left, 0.5 - view.zoom * view.top);
  context.lineWidth = 2 / view.zoom;
  markEye(context, eye, 35 / view.zoom);
}

// Returns whether there was anything to draw.
function drawTrace(recent, faceId) {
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
  let drawn = false;
  for (const name of EYES) {
    context.strokeStyle = colour(name.split("_")[0]);
    context.beginPath();
    let before = -Infinity;  // the line breaks where the eye was not seen
    for (const { time, faces } of recent) {
      const openness = faces.find((face) => face.id === faceId)?.openness[EYES.indexOf(name)];
      if (openness != null) context[time - before < 2 ? "lineTo" : "moveTo"](x(time), y(openness));
      before = openness == null ? -Infinity : time;
      drawn ||= openness != null;
    }
    context.stroke();
  }
  return drawn;
}
