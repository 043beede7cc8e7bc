// Calibrating, zones and the distance. The page only says which results showed what; the device has the faces.
const TARGETS = [[1, 1], [0, 0], [1, 0], [2, 0], [2, 1], [2, 2], [1, 2], [0, 2], [0, 1]]
  .map((place) => place.map((step) => [0.08, 0.5, 0.92][step]));
const INTRO_MS = 2500;
const SETTLE_MS = 900;  // for the eyes to get there, and the camera to show it
const LOOK_MS = 1400;
const COUNTDOWN = 3;  // seconds
const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

let task = null;  // what the user is in the middle of; a step that finds another here has been cancelled

function address(path, query = {}) {
  const parameters = new URLSearchParams(location.search);
  for (const [name, value] of Object.entries(query)) if (value != null) parameters.set(name, value);
  return `${path}?${parameters}`;
}

// Rebuilt only when the items change, or a button would be replaced under the finger.
function fillWithButtons(holder, items, name, act) {
  if (holder.dataset.items === JSON.stringify(items)) return;
  holder.dataset.items = JSON.stringify(items);
  const button = (item) => Object.assign(document.createElement("button"), { textContent: name(item), onclick: () => act(item) });
  holder.replaceChildren(...items.map(button));
}

function describeScreen({ error, targets }) {
  return `Error ${(100 * error).toFixed(1)}% of the screen's width, measured on each of ${targets} targets left out in turn.`;
}

function showSetup({ screen, zones, distance, given }) {
  setText("#calibration", screen ? describeScreen(screen) : "Follow nine targets to find where on this screen you look.");
  $("#given").hidden = !given;
  $("#try").hidden = $("#forget-screen").hidden = !screen;
  fillWithButtons($("#zones"), zones, (name) => `${name} ✕`, (name) => change("#zone-form", "remove-zone", { name }));
  setText("#lens", {
    guess: "The lens is unknown, so the distance is a guess. Sit at a measured distance to set it right.",
    known: "If it reads wrong, sit at a measured distance to set it right.",
    set: "You have set the distance for this camera.",
  }[distance]);
  $("#guess").hidden = distance !== "guess";
  $("#forget-distance").hidden = distance !== "set";
}

function say(section, text, failed = false) {
  const output = $(section).closest("section").querySelector("output");
  output.textContent = text;
  output.className = failed ? "bad" : "";
}

// Returns what is set up afterwards, or null with the reason shown.
async function change(section, path, request, done = "", run = session.run) {
  let answer;
  try {
    const body = JSON.stringify({ run, ...request });
    const response = await fetch(address(path), { method: "POST", body, signal: AbortSignal.timeout(10000) });
    answer = response.status === 403 ? { error: "the token has changed" } : await response.json();
  } catch {
    answer = { error: "the device does not answer" };
  }
  if (answer.error) say(section, `Not done: ${answer.error}.`, true);
  else if (answer.unsaved) say(section, `In use, but only until edge-eyes stops. It was not saved: ${answer.unsaved}.`, true);
  else say(section, done);
  return answer.error ? null : answer;
}

async function look() {
  const first = session.number + 1;
  await pause(LOOK_MS);
  return { first, last: session.number, face: session.faceId };
}

// Someone who is looking elsewhere cannot read that they may stop.
function beep() {
  const audio = new AudioContext();
  const tone = new OscillatorNode(audio, { frequency: 880 });
  tone.connect(new GainNode(audio, { gain: 0.1 })).connect(audio.destination);
  tone.onended = () => audio.close();
  tone.start();
  tone.stop(0.15);
}

async function measure(section, instruction, path, request, done) {
  const mine = (task = {});
  const { run } = session;
  for (let left = COUNTDOWN; left > 0 && task === mine; left--) {
    say(section, `${instruction} until the beep: ${left}`);
    await pause(1000);
  }
  if (task !== mine) return say(section, "");
  say(section, `${instruction}…`);
  const span = await look();
  await change(section, path, { ...request, ...span }, done, run);
  beep();
}

function openScreen(mode, message) {
  Object.assign($("#screen"), { hidden: false, className: mode });
  setText("#prompt", message);
  if (!document.fullscreenElement) $("#screen").requestFullscreen?.().catch(() => {});  // else it fills the window
}

function closeScreen() {
  task = null;
  $("#screen").hidden = true;
  if (document.fullscreenElement) document.exitFullscreen();
}

function place(selector, [x, y]) {
  Object.assign($(selector).style, { left: `${100 * x}%`, top: `${100 * y}%` });
}

async function calibrate() {
  const mine = (task = {});
  const { run } = session;
  const looks = [];
  say("#calibrate", "");
  openScreen("calibrating", "Sit as you usually do, and look at the middle of each target.");
  place("#target", TARGETS[0]);
  await pause(INTRO_MS);
  for (const target of TARGETS) {
    if (task !== mine) return;
    setText("#prompt", "");
    place("#target", target);
    $("#target").animate({ scale: [1.6, 0.6] }, { duration: SETTLE_MS + LOOK_MS, fill: "forwards" });
    await pause(SETTLE_MS);
    looks.push({ target, ...(await look()) });
  }
  if (task !== mine) return;
  const answer = await change("#calibrate", "calibrate", { looks, aspect: innerWidth / innerHeight }, "Saved.", run);
  if (task !== mine) return;
  if (answer) openScreen("trying", describeScreen(answer.screen));
  else closeScreen();
}

function showGaze(verdict, faces) {
  const point = (faces.find((face) => face.id === session.faceId) ?? faces[0])?.screen;
  $("#dot").hidden = !point;
  if (point) place("#dot", point);
  setText("#trouble", verdict.level === "good" ? "" : `${verdict.title}. ${verdict.advice}`);
}

$("#calibrate").onclick = calibrate;
$("#try").onclick = () => openScreen("trying", $("#calibration").textContent);
$("#done").onclick = closeScreen;
$("#forget-screen").onclick = () => change("#calibrate", "forget-screen", {});
$("#forget-distance").onclick = () => change("#distance-form", "forget-distance", {});
$("#zone-form").onsubmit = (event) => {
  event.preventDefault();
  const name = $("#zone-name").value.trim();
  measure("#zone-form", `Look at ${name}`, "add-zone", { name }, `Added ${name}.`);
};
$("#distance-form").onsubmit = (event) => {
  event.preventDefault();
  measure("#distance-form", "Face the camera", "set-distance", { mm: 10 * $("#centimetres").valueAsNumber }, "Saved.");
};
// Targets that moved with the window, or that nobody could see, would be learnt wrongly.
document.addEventListener("fullscreenchange", () => document.fullscreenElement || closeScreen());
document.addEventListener("visibilitychange", () => document.hidden && closeScreen());
document.addEventListener("keydown", ({ key }) => key === "Escape" && closeScreen());
screen.orientation?.addEventListener("change", closeScreen);
