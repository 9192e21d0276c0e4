// The page's one molecular viewer. Its element moves between views, and keeps its camera.

import viewerSource from "3dmol/build/3Dmol-min.js" with { type: "text" };
import { createEmptyMessage } from "../components/layout.js";
import { computeExtent } from "../core/arrays.js";
import { createElement, runLibrary, saveFile, setChildren } from "../core/dom.js";
import { yieldToBrowser } from "../core/scheduler.js";
import { computeDistance, scale } from "../structure/vectors.js";
import { buildLigandAtoms } from "./atoms.js";
import { computeOrientation, fitView, projectPoint } from "./camera.js";

const MAX_CLICK_PIXELS = 4;
const PICK_RADIUS_ANGSTROMS = 2;
const MIN_PICK_RADIUS_PX = 5;
// A grid of one cell makes 3Dmol.js draw on its own canvas, and not copy each frame from a shared one.
const OPTIONS = { rows: 1, cols: 1, row: 0, col: 0, antialias: true, upscale: false };

/** Select the segments per residue, given the model's visible residues. With 1, 3Dmol.js draws nothing. */
function selectCartoonQuality(residueCount) {
  if (residueCount > 1500) return 2;
  return residueCount > 500 ? 4 : 6;
}

/** 3Dmol.js has no ambient light, so its surfaces would be far darker than the legend, and black at their edges. */
function addAmbientLight(context) {
  const setSource = context.shaderSource.bind(context);
  context.shaderSource = (shader, source) =>
    setSource(shader, source.replace(/max\( ?-?dotProduct, 0.0 ?\)/g, "(0.4 + 0.6 * $&)"));
}

class Viewer {
  element = createElement("div", { id: "viewer", class: "viewer", role: "img", "aria-label": "The structure in 3D" });
  /** Receives the index of the model's residue that was clicked, and the pointer event. */
  onPick = () => {};
  #label = createElement("div", { class: "viewer-label", hidden: true });
  #models = new Map();
  #scene = null;
  #initialization = null;
  #glViewer = null;

  async #createGlViewer() {
    runLibrary(viewerSource);
    await yieldToBrowser();
    try {
      this.#glViewer = globalThis.$3Dmol.createViewer(this.element, OPTIONS);
    } catch (error) {
      setChildren(this.element, createEmptyMessage(`The 3D view needs WebGL (${error}).`));
      return;
    }
    addAmbientLight(this.#glViewer.getRenderer().getContext());
    // As on Plotly's elements, the library's state can be inspected from the element.
    this.element.glViewer = this.#glViewer;
    this.element.append(this.#label);
    this.#listenToPointer();
  }

  /** Create the WebGL context once. Resolves to whether the browser has WebGL. */
  async initialize() {
    this.#initialization ??= this.#createGlViewer();
    await this.#initialization;
    return this.#glViewer !== null;
  }

  /** Draw a small molecule and a cartoon, which compiles the shaders. */
  compileShaders() {
    const positions = [0, 1].map((x) => [x, 0, 0]);
    const ligand = { elements: ["C", "C"], atomNames: ["CA", "CA"], positions, bonds: [[0, 1]] };
    const model = this.#glViewer.addModel();
    model.addAtoms(buildLigandAtoms(ligand, 0, false));
    this.#glViewer.addCylinder({ start: { x: 0, y: 0, z: 0 }, end: { x: 1, y: 0, z: 0 } });
    this.#glViewer.render().removeModel(model).removeAllShapes();
  }

  #listenToPointer() {
    let downEvent = null;
    this.element.onpointerdown = (event) => {
      downEvent = event;
    };
    this.element.onpointerup = (event) => {
      const pixels = Math.hypot(event.clientX - downEvent?.clientX, event.clientY - downEvent?.clientY);
      const target = event.button === 0 && pixels < MAX_CLICK_PIXELS && this.#findTarget(event);
      const modelIndex = target ? target.toModelIndex(target.index) : -1;
      if (modelIndex >= 0) this.onPick(modelIndex, event);
    };
    this.element.onpointermove = (event) => {
      const target = event.buttons === 0 && this.#findTarget(event);
      this.#label.hidden = !target;
      if (target) this.#label.textContent = target.formatLabel(target.index);
    };
    this.element.onpointerleave = () => {
      this.#label.hidden = true;
    };
  }

  /** Find the nearest residue under the pointer. 3Dmol.js's own picking would keep every triangle in memory. */
  #findTarget({ clientX, clientY }) {
    const { left, top, width, height } = this.element.getBoundingClientRect();
    const view = this.#glViewer.getView();
    let [bestTarget, bestDepth] = [null, Infinity];
    for (const target of this.#scene?.parts.flatMap((part) => part.targets) ?? []) {
      const { x, y, depth, pixelsPerAngstrom } = projectPoint(target.position, view, width, height);
      const pixels = Math.hypot(left + x - clientX, top + y - clientY);
      if (depth < 0 || pixels > Math.max(MIN_PICK_RADIUS_PX, PICK_RADIUS_ANGSTROMS * pixelsPerAngstrom)) continue;
      // Of two neighbours in a chain, the one nearer to the pointer wins.
      const penalizedDepth = depth + (4 * pixels) / pixelsPerAngstrom;
      if (penalizedDepth < bestDepth) [bestTarget, bestDepth] = [target, penalizedDepth];
    }
    return bestTarget;
  }

  /** Fit the scene in the canvas, and draw it. */
  fitCamera({ keepsRotation = false } = {}) {
    const points = this.#scene?.fittedPoints ?? [];
    if (points.length === 0) {
      this.#glViewer?.render();
      return;
    }
    const rotation = keepsRotation ? this.#glViewer.getView().slice(4) : computeOrientation(points);
    const view = fitView(points, rotation, this.element.clientWidth / this.element.clientHeight);
    const centre = scale(view, -1);
    const targets = this.#scene.parts.flatMap((part) => part.targets);
    const radius = computeExtent(targets.map((target) => computeDistance(target.position, centre)))[1] + 10;
    // Fog starts at 40% of the slab, so this one dims only the far side.
    this.#glViewer.setSlab(-radius, 2.5 * radius);
    this.#glViewer.setView(view);
  }

  /** Show `scene`, one part at a time. The camera moves only if the scene's keys change. */
  async *showScene(scene) {
    if (!(await this.initialize())) return;
    const glViewer = this.#glViewer;
    const cartoonQuality = selectCartoonQuality(scene.residueCount);
    const parts = new Map(scene.parts.map((part) => [`${cartoonQuality} ${part.key}`, part]));
    for (const [key, part] of parts) {
      if (this.#models.has(key)) continue;
      const model = glViewer.addModel(undefined, "", { cartoonQuality });
      model.addAtoms(part.buildAtoms());
      model.hide();
      // This builds the geometry, which `render` would do for all models in one long task.
      model.globj(glViewer.modelGroup, glViewer.getRenderer().supportedExtensions());
      this.#models.set(key, model);
      yield;
    }
    for (const [key, model] of this.#models) {
      if (parts.has(key)) {
        model.show();
      } else {
        glViewer.removeModel(model);
        this.#models.delete(key);
      }
    }
    const previousScene = this.#scene;
    this.#scene = scene;
    if (scene.fitKey === previousScene?.fitKey) glViewer.setView(glViewer.getView());
    else this.fitCamera({ keepsRotation: scene.orientationKey === previousScene?.orientationKey });
    this.element.classList.remove("stale");
  }

  saveImage(fileName) {
    this.#glViewer?.getCanvas().toBlob((blob) => saveFile(fileName, blob));
  }
}

export const viewer = new Viewer();

export async function preloadViewer() {
  if (viewer.element.isConnected) return;
  const container = createElement("div", { class: "offscreen" }, viewer.element);
  document.body.append(container);
  if ((await viewer.initialize()) && container.contains(viewer.element)) viewer.compileShaders();
  container.remove();
}
