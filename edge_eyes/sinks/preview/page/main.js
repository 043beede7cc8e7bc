// Asks the device for one frame at a time, and shows it. That keeps a slow link current, a hidden page costs the
// device nothing, and no connection is held open that another window would have to wait for.
const TURN_MS = 60;  // at most about 15 pictures a second, to spare the device
const SILENCE_MS = 1500;  // without an answer, the page says so
const GIVE_UP_MS = 4000;  // and then asks over a new connection
const RETRY_MS = 500;
const EVENTS_SHOWN = 3;
const OFFLINE = { title: "Offline", level: "bad", advice: "The device does not answer. Trying again…" };
const WRONG_TOKEN = { title: "Wrong token", level: "bad", advice: "The token has changed: open the new address." };

let session = newSession(null);

// All that belongs to one run of the program.
function newSession(run) {
  return { run, number: 0, recent: [], events: [], faceId: null, tapped: null, result: null, over: false };
}

async function watch() {
  for (;;) {
    const turn = pause(TURN_MS);
    if (!document.hidden) {
      await update().catch(reportError);
    }
    await turn;
  }
}

async function update() {
  const silence = setTimeout(() => fail(OFFLINE), SILENCE_MS);
  const answer = await ask().catch(() => OFFLINE);
  clearTimeout(silence);
  if (answer === OFFLINE || answer === WRONG_TOKEN) {
    await fail(answer);
    await pause(RETRY_MS);
  } else {
    take(answer);
    showSetup(answer.setup);
    await show(answer);
  }
}

async function ask() {
  const { run, number: since, tapped, faceId } = session;
  const query = { run, since, face: tapped ?? faceId, picture: $("#screen").hidden ? "yes" : "no" };
  const response = await fetch(address("frame", query), { signal: AbortSignal.timeout(GIVE_UP_MS) });
  return response.status === 403 ? WRONG_TOKEN : response.json();
}

function take({ run, number, results, view, over }) {
  if (run !== session.run) session = newSession(run);
  const { recent, events } = session;
  recent.push(...results);
  while (recent.at(-1)?.time - recent[0]?.time > TRACE_SECONDS || recent.length > 5000) recent.shift();
  const clock = new Date().toLocaleTimeString();
  events.push(...results.flatMap((result) => result.events.map((event) => ({ ...event, clock }))));
  events.splice(0, events.length - 200);
  Object.assign(session, { number, over, result: view?.result ?? null, faceId: view?.face?.id ?? session.faceId });
}

// After a goodbye, silence is no news.
async function fail(verdict) {
  if (!session.over || verdict !== OFFLINE) await show({ verdict });
}

async function show({ verdict, view, fps, method, over, setup }) {
  const { result, face, picture, eyes } = view ?? {};
  const [image, ...eyeImages] = await Promise.all([picture, ...EYES.map((name) => eyes?.[name]?.picture)].map(decode));
  const live = over ? null : face;
  document.body.className = verdict.level + (over ? " over" : "");
  $("#status").className = verdict.level;
  drawPicture(image, result, face?.id);
  EYES.forEach((name, index) => drawEye(name, eyeImages[index], eyes?.[name], face?.[name]));
  if (face) $("#right_eye").style.order = face.right_eye.x > face.left_eye.x ? 1 : 0;  // as in the picture
  const traced = drawTrace(view ? session.recent : [], session.faceId);
  showFaces(result?.faces ?? [], face);
  showGaze(verdict, setup && !over ? session.recent.at(-1)?.faces ?? [] : []);
  const texts = {
    "#status": verdict.title,
    "#notice": verdict.advice,
    "#fps": image && !over && fps != null ? fps.toFixed(fps < 9.5 ? 1 : 0) : "–",
    "#size": image ? `${result.width}×${result.height}` : "–",
    "#method": method ?? "–",
    "#model": result?.model ?? "–",
    "#untraced": traced ? "" : whyUntraced(view, method),
    "#state": live?.state?.replace("_", " ") ?? "–",
    "#gaze": live?.gaze_yaw == null ? "–" : `${figure(live.gaze_yaw, "°")}, ${figure(live.gaze_pitch, "°")}`,
    "#looking": live?.zone ?? (live?.screen ? "screen" : live?.looking_at_camera ? "camera" : "–"),
    "#distance": figure(live?.position_mm?.[2], " cm", 0.1),
    "#blinks": figure(live?.blink_rate),
    "#perclos": figure(live?.perclos, "%", 100),
    "#yaw": figure(live?.yaw, "°"),
    "#pitch": figure(live?.pitch, "°"),
    "#roll": figure(live?.roll, "°"),
    "#event dd": setup ? lastEvents() : "–",
  };
  for (const [selector, text] of Object.entries(texts)) setText(selector, text);
}

function whyUntraced(view, method) {
  if (!view) return "No frames to trace.";
  if (method !== "cascade") return `${method} finds only pupils. Lids need --method cascade.`;
  return view.face ? "These lids cannot be judged: they are hidden, small or blurred." : "No face to trace.";
}

function lastEvents() {
  const own = session.events.filter((event) => event.face_id == null || event.face_id === session.faceId);
  const lines = own.slice(-EVENTS_SHOWN).reverse().map(({ kind, zone, duration, clock }) => {
    const length = duration == null ? "" : ` (${duration.toFixed(2)} s)`;
    return `${kind.replace("_", " ")}${zone ? ` on ${zone}` : ""}${length} at ${clock}`;
  });
  return lines.join("\n") || "–";
}

function showFaces(faces, chosen) {
  const ids = faces.length > 1 ? faces.map((face) => face.id).sort((one, other) => one - other) : [];
  $("#faces").hidden = !ids.length;
  fillWithButtons($("#faces span"), ids, (id) => `Face ${id}`, (id) => (session.tapped = id));
  [...$("#faces span").children].forEach((button, index) => (button.ariaPressed = ids[index] === chosen?.id));
  for (const whose of document.querySelectorAll(".whose")) whose.textContent = ids.length ? `, face ${chosen.id}` : "";
}

$("#picture").onclick = (tap) => {
  if (session.result) session.tapped = faceAt(tap, session.result)?.id ?? session.tapped;
};
watch();
