// Keeps the page up to date: fetches it again and changes only what differs, so that no click or focus is lost.

const BEAT = 500; // milliseconds
const PATIENCE = 4000;

const lost = document.getElementById("lost");
// A page that shows ages fetches itself at each beat. The others do when the pulse tells of a change.
const pulsePath = document.body.dataset.beat;
let drawn = revision(document);
let drawing = false;

function revision(page) {
  return page.getElementById("pulse").dataset.revision;
}

function localTime(moment, withDate) {
  const shifted = new Date(moment - moment.getTimezoneOffset() * 60000);
  return shifted.toISOString().slice(withDate ? 0 : 11, 19).replace("T", " ");
}

function localise(page) {
  for (const time of page.querySelectorAll("time")) {
    time.textContent = localTime(new Date(time.dateTime), time.classList.contains("full"));
  }
}

function patch(shown, fresh) {
  if (shown.nodeName !== fresh.nodeName || shown.dataset?.alarm !== fresh.dataset?.alarm) {
    shown.replaceWith(fresh);
  } else if (shown.nodeType !== Node.ELEMENT_NODE) {
    if (shown.data !== fresh.data) shown.data = fresh.data;
  } else if (fresh.hasAttribute("data-figure") && shown.hasAttribute("data-figure")) {
    shown.dataset.figure = fresh.dataset.figure; // the rest belongs to Plotly
  } else {
    for (const name of shown.getAttributeNames()) if (!fresh.hasAttribute(name)) shown.removeAttribute(name);
    for (const { name, value } of fresh.attributes) {
      if (shown.getAttribute(name) !== value) shown.setAttribute(name, value);
    }
    const [old, wanted] = [[...shown.childNodes], [...fresh.childNodes]];
    wanted.forEach((node, index) => (old[index] ? patch(old[index], node) : shown.append(node)));
    old.slice(wanted.length).forEach((node) => node.remove());
  }
}

async function show(path, patience, regions) {
  const response = await fetch(path, { signal: AbortSignal.timeout(patience) });
  if (!response.ok) throw new Error(`${path} answered ${response.status}`);
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  const version = revision(page);
  localise(page);
  for (const fresh of page.querySelectorAll(regions)) patch(document.getElementById(fresh.id), fresh);
  return version;
}

async function redraw() {
  drawing = true;
  try {
    drawn = await show(location.href, 10 * PATIENCE, "#main");
    document.dispatchEvent(new Event("redrawn"));
  } catch {
    document.getElementById("main").classList.add("stale"); // until the next drawing replaces its class
  } finally {
    setTimeout(() => (drawing = false), 2 * BEAT);
  }
}

// The warning appears by a CSS animation unless each beat winds it back, so it also covers a failure of this script.
async function beat() {
  const [countdown] = lost.getAnimations();
  try {
    const version = await show(pulsePath || location.href, PATIENCE, "[data-live]");
    countdown.currentTime = 0;
    countdown.play();
    document.getElementById("lost-since").textContent = `Last answer: ${localTime(new Date(), true)}`;
    if (pulsePath && version !== drawn && !drawing) redraw();
  } catch {
    countdown.finish();
    document.getElementById("action").close(); // a dialog would lie over the warning
  } finally {
    setTimeout(beat, BEAT);
  }
}

localise(document);
beat();
