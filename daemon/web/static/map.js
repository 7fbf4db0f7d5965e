// The height map on a scan's page. It shows the preview at once, and the full scan as soon as that is worked out.
// The address holds what is shown, so a link leads to a place, and Back returns to it.

import { Camera, drawHeights, drawMarks, drawProfile, heightText, lengthText } from "./map_drawing.js";
import { followKeys, followPointers } from "./map_gestures.js";
import { Sheet, canvasOf, clamp, fetched, palette } from "./map_sheet.js";

const SETTLE = 200; // milliseconds of rest, after which finer heights are fetched and the address is noted
const SHORTEST_CUT = 40; // pixels, of a profile across a place
const SHEETS = 4; // that stay loaded, to flip between

const numbers = (text) => (text ? text.split(",").map(Number).filter(Number.isFinite) : []);
const brief = (values) => values.map((value) => Number(value.toPrecision(8))).join();

class Explorer {
  camera = new Camera();
  line = null;
  pointed = null;
  #sheets = new Map();
  #wanted = { measurement: "", stage: "after" }; // the preview has fewer views than the full scan
  #place = null; // to cut across, once exact heights are here

  constructor(root) {
    const { api, reduced, kept, marks, stops, markings } = JSON.parse(root.dataset.figure);
    Object.assign(this, { root, api, marks, palette: palette(stops, markings), form: root.querySelector("form") });
    for (const part of root.querySelectorAll("[data-part]")) this[part.dataset.part] = part;
    for (const [name, hex] of Object.entries(markings)) root.style.setProperty(`--${name}`, `#${hex}`);
    canvasOf(this.palette.ramp, this.palette.ramp.length, this.ramp);
    this.#open(reduced, kept);
  }

  get tool() {
    return this.form.elements.tool.value;
  }

  // The finest that holds all these places.
  #sheetFor(...places) {
    return this.detail && places.every((place) => this.detail.at(place)) ? this.detail : this.sheet;
  }

  async #open(reduced, kept) {
    this.awaitsFull = kept;
    if (reduced) await this.#adopt(reduced);
    if (!kept) return;
    try {
      const full = await (await fetched(`${this.api}/map`)).json();
      this.awaitsFull = false;
      await this.#adopt(full);
    } catch (error) {
      this.#fail(error);
    }
  }

  #fail(error) {
    this.fault.textContent = `The map could not be loaded: ${error.message}. Load the page again to retry.`;
    this.root.ariaBusy = "false";
  }

  #adopt(map) {
    const isFirst = !this.map;
    this.map = map;
    this.#sheets.clear();
    const names = [...new Set(map.views.map((view) => view.measurement ?? ""))];
    this.form.elements.measurement.replaceChildren(...names.map((name) => new Option(name || "Whole field", name)));
    this.measurements.hidden = names.length < 2;
    this.form.hidden = false;
    this.stage.style.setProperty("--aspect", (map.columns * map.dx_um) / (map.rows * map.dy_um));
    this.camera.fit(this.stage, map);
    if (!isFirst) return this.#show();
    this.#listen();
    return this.#follow(location.hash);
  }

  #listen() {
    const { form, camera } = this;
    followPointers(this.stage, this);
    followKeys(this.stage, this);
    new ResizeObserver(() => {
      camera.fit(this.stage, this.map);
      this.#measure(false);
    }).observe(this.stage);
    // `hashchange` comes later, when #settle may have put the last view back in the address.
    addEventListener("popstate", () => this.#follow(location.hash));
    form.addEventListener("submit", (event) => event.preventDefault());
    form.addEventListener("input", ({ target }) => {
      if (target.name in this.#wanted) {
        this.#wanted = { measurement: form.elements.measurement.value, stage: form.elements.stage.value };
        this.#show();
      }
      this.changed();
    });
    form.addEventListener("click", ({ target: { dataset } }) => {
      if (dataset.zoom) camera.look(camera.centre, camera.zoom * dataset.zoom);
      const extreme = this.sheet?.view[dataset.extreme];
      if (extreme) this.#visit({ x: extreme.x_um, y: extreme.y_um }, 0);
      if (dataset.zoom || extreme) this.changed();
    });
    const moveCursor = (event) => {
      if (!(event.buttons && this.found?.exact)) return;
      const along = this.alongAt(event.clientX - this.plot.getBoundingClientRect().left);
      const away = (index) => Math.abs(this.found.samples[index].along - along);
      const { A, B } = form.elements;
      if (event.type === "pointerdown") this.grasped = away(A.value) <= away(B.value) ? A : B;
      if (this.grasped) this.grasped.value = [...this.found.samples.keys()].reduce((best, index) => (away(index) < away(best) ? index : best));
      this.changed();
    };
    for (const type of ["pointerdown", "pointermove"]) this.plot.addEventListener(type, moveCursor);
  }

  #follow(hash) {
    const asked = new URLSearchParams(hash.slice(1));
    const [[x], [y], [zoom], [size], line] = ["x", "y", "zoom", "size", "line"].map((name) => numbers(asked.get(name)));
    this.#wanted = { measurement: asked.get("measurement") ?? "", stage: asked.get("stage") ?? "after" };
    this.form.elements.colours.value = asked.get("colours") ?? (size === undefined ? "usual" : "shown");
    this.cut(line.length === 4 ? [0, 2].map((at) => this.camera.inField({ x: line[at], y: line[at + 1] })) : null);
    this.camera.look({ x: x ?? 0, y: y ?? 0 }, zoom ?? 1);
    if (x !== undefined && y !== undefined && size !== undefined) {
      this.coming = null; // the cut is made in the view that is asked for
      this.#visit({ x, y }, size);
      this.stage.focus({ preventScroll: true });
      this.root.scrollIntoView({ block: "nearest" });
    }
    return this.#show();
  }

  #visit(place, size) {
    const { camera, map } = this;
    const shortest = SHORTEST_CUT * Math.max(map.dx_um, map.dy_um);
    camera.look(place, Math.min(camera.area.width, camera.area.height) / camera.whole / (1.5 * Math.max(size, shortest)));
    this.#place = { ...camera.inField(place), size, shortest };
    this.point(place, false);
    this.#measure();
  }

  async #show() {
    const { map, form } = this;
    const { measurement, stage } = this.#wanted;
    const named = map.views.filter((view) => (view.measurement ?? "") === measurement);
    const offered = named.length ? named : map.views.filter((view) => !view.measurement);
    const view = [stage, "after", "before"].map((name) => offered.find((each) => each.stage === name)).find(Boolean);
    form.elements.measurement.value = view.measurement ?? "";
    form.elements.stage.value = view.stage;
    for (const choice of form.elements.stage) choice.disabled = !offered.some((each) => each.stage === choice.value);
    this.root.ariaBusy = "true";
    this.coming = view;
    try {
      const sheet = this.#sheets.get(view) ?? (await Sheet.load(this.api, map, view));
      if (this.#sheets.set(view, sheet).size > SHEETS) this.#sheets.delete(this.#sheets.keys().next().value);
      if (this.coming !== view) return;
      Object.assign(this, { sheet, detail: null, rangeShown: null });
    } catch (error) {
      if (this.coming !== view) return;
      Object.assign(this, { sheet: null, detail: null }); // no other view may stand under this one's name
      this.#measure();
      return this.#fail(error);
    }
    this.fault.textContent = "";
    this.root.ariaBusy = "false";
    this.processing.textContent = view.processing;
    this.notes.replaceChildren(...map.notes.map((note) => Object.assign(document.createElement("p"), { textContent: note })));
    for (const each of this.root.querySelectorAll("[data-full]")) each.hidden = Boolean(map.preview_block);
    this.download.search = new URLSearchParams({ measurement: view.measurement ?? "", stage: view.stage });
    this.#measure(false);
    if (this.pointed) this.point(this.pointed, this.crosshair);
  }

  point(place, crosshair, hint = "") {
    const [sheet, { field }] = [this.#sheetFor(place), this.camera];
    const cell = place.x < field.x && place.y < field.y && sheet?.at(place);
    if (!sheet) this.pointed = place; // it is read when the heights come
    if (!cell) return;
    const digits = clamp(Math.ceil(-Math.log10(Math.min(sheet.dx, sheet.dy))) + 1, 0, 6);
    this.reading.textContent = `x ${cell.x.toFixed(digits)} µm, y ${cell.y.toFixed(digits)} µm: ${heightText(cell, sheet)}${hint && `. ${hint}`}`;
    this.pointed = cell;
    if (crosshair || this.crosshair) this.#redraw();
    this.crosshair = crosshair;
  }

  cut(line) {
    this.line = line && (line[0].x !== line[1].x || line[0].y !== line[1].y) ? line : null;
    this.#place = null;
    this.#measure();
  }

  // The cursors go to the lowest and the highest point of a new line, and keep their places on an old one.
  #measure(isNew = true) {
    const { A, B } = this.form.elements;
    const around = this.#place && this.#sheetFor(this.#place);
    if (around) {
      this.line = around.lineAcross(this.#place, this.#place.size, this.#place.shortest).map((end) => this.camera.inField(end));
      if (around.view === this.coming && (around.exact || (this.map.preview_block && !this.awaitsFull))) this.#place = null;
    }
    const before = this.found;
    this.found = this.line && this.sheet && this.#sheetFor(...this.line).profile(this.line);
    if (this.found?.valley && (isNew || around || before?.samples.length !== this.found.samples.length || !before.exact)) {
      A.max = B.max = this.found.samples.length - 1;
      [A.value, B.value] = [this.found.valley.index, this.found.peak.index];
    }
    this.changed();
  }

  changed() {
    clearTimeout(this.settling);
    this.settling = setTimeout(() => this.#settle(), SETTLE);
    this.#redraw();
  }

  #redraw() {
    this.frame ||= requestAnimationFrame(() => {
      this.frame = null;
      this.#draw();
    });
  }

  async #settle() {
    const { sheet, camera, map } = this;
    if (!sheet || sheet.view !== this.coming) return;
    const line = this.line && brief(this.line.flatMap(({ x, y }) => [x, y]));
    const [x, y, zoom] = [camera.centre.x, camera.centre.y, camera.zoom].map((value) => brief([value]));
    const state = { ...this.#wanted, colours: this.form.elements.colours.value, x, y, zoom, ...(line && { line }) };
    if (!this.#place) history.replaceState(null, "", `#${new URLSearchParams(state)}`);
    const grid = Object.assign(new Sheet(), { x: 0, y: 0, dx: map.dx_um, dy: map.dy_um, rows: map.rows, columns: map.columns });
    const [left, right, top, bottom] = grid.cellsIn(camera.box);
    const window = { top, left, rows: bottom - top, columns: right - left };
    const [key, { box }] = [JSON.stringify(window), camera];
    const corners = [{ x: box.left, y: box.top }, camera.inField({ x: box.right, y: box.bottom })];
    if (!map.preview_block && camera.zoom > 1 && !this.#sheetFor(...corners).exact && this.detail?.key !== key) {
      const turn = (this.turn = {});
      const detail = await Sheet.load(this.api, map, sheet.view, window).catch((error) => this.#fail(error));
      if (!detail || this.sheet !== sheet || this.turn !== turn) return;
      this.detail = Object.assign(detail, { key });
      this.#measure(false);
    }
    this.rangeShown = this.#sheetFor(...corners).extremesIn(box, this.form.elements.repairs.checked);
    this.#redraw();
  }

  #range() {
    const { view } = this.sheet;
    const extremes = view.lowest && [view.lowest.height_um, view.highest.height_um];
    const { colours: { value }, repairs } = this.form.elements;
    if (value === "shown") this.rangeShown ??= this.sheet.extremesIn(this.camera.box, repairs.checked);
    const chosen = extremes && { extremes, shown: this.rangeShown }[value];
    return { ends: chosen || [view.low_um, view.high_um], isCut: !chosen };
  }

  #draw() {
    const { sheet, camera, found } = this;
    const { A, B, repairs, regions, findings } = this.form.elements;
    const { ends, isCut } = sheet ? this.#range() : { ends: [] };
    const cursors = found?.exact && found.valley ? { A: found.samples[A.value], B: found.samples[B.value] } : {};
    const own = sheet?.view.measurement;
    drawHeights(this.heights, camera, [sheet, this.detail].filter(Boolean), ...ends, repairs.checked, this.palette);
    drawMarks(this.overlay, camera, this.map, {
      outlines: this.map.outlines.filter((each) => regions.checked && (!own || each.measurement === own)),
      marks: this.marks.filter((each) => findings.checked && (!own || each.measurement === own)),
      line: this.line,
      cursors,
      crosshair: this.crosshair && this.pointed,
    });
    [this.low.textContent, this.high.textContent] = ends.map((end, side) => `${isCut ? "≤≥"[side] : ""} ${lengthText(end)}`.trim());
    // While the whole field shows, a finger may still scroll the page.
    this.stage.classList.toggle("grasping", camera.zoom > 1 || this.tool === "profile" || Boolean(this.line));
    this.stage.classList.toggle("cutting", this.tool === "profile");
    this.profile.dataset.state = !found ? "none" : !found.valley ? "empty" : found.exact ? "exact" : this.map.preview_block ? "preview" : "coarse";
    if (found?.valley) this.alongAt = drawProfile(this.plot, found, cursors);
    if (cursors.A) this.#report(found, cursors);
  }

  #report({ valley, peak, samples }, { A, B }) {
    const sheet = this.#sheetFor(...this.line);
    for (const [name, { size, width, repair, index }] of Object.entries({ valley, peak })) {
      const gap = [-1, 1].some((step) => samples[index + step]?.repair && Number.isNaN(samples[index + step].height));
      const doubt = repair ? (sheet.view.stage === "before" ? "; taken for a spike" : "; a repaired pixel") : gap ? "; beside a void" : "";
      this[name].firstElementChild.textContent = lengthText(size);
      this[name].lastElementChild.textContent = `${lengthText(width)} wide${doubt}`;
    }
    for (const [name, sample] of Object.entries({ A, B })) {
      const slider = this.form.elements[name];
      slider.ariaValueText = slider.nextElementSibling.textContent = heightText(sample, sheet);
    }
    this.step.firstElementChild.textContent = Number.isNaN(B.height - A.height) ? "no height" : lengthText(B.height - A.height);
    this.step.lastElementChild.textContent = `${lengthText(Math.abs(B.along - A.along))} apart`;
  }
}

// The map may also come with a later drawing of the page, since a preview is stored after its result.
const started = new WeakSet();
function start() {
  const root = document.getElementById("explorer");
  if (root && !started.has(root) && started.add(root)) new Explorer(root);
}
document.addEventListener("redrawn", start);
start();
