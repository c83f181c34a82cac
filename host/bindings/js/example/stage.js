// Keeps a Three.js scene in step with the client's pictures.

import * as THREE from "three";

import { Effects } from "./effects.js";
import { GUN_HEIGHT, discard, modelOf, terrain } from "./models.js";

/** @import { Picture, Point } from "retick" */
/** @import { Game } from "./arena.js" */

const FULL_HEALTH = 100;
/** From the player's fighter to the camera. */
const CAMERA_OFFSET = new THREE.Vector3(0, 14, 10);
const AIM_PLANE = new THREE.Plane(new THREE.Vector3(0, 1, 0), -GUN_HEIGHT);

export class Stage {
  #scene = new THREE.Scene();
  #camera = new THREE.PerspectiveCamera(50);
  #effects = new Effects();
  #terrain = new THREE.Group();
  /** By entity. @type {Map<number, THREE.Object3D>} */
  #models = new Map();
  #renderer;

  /** @param {HTMLCanvasElement} canvas */
  constructor(canvas) {
    this.#renderer = new THREE.WebGLRenderer({ canvas, antialias: true });
    const sun = new THREE.DirectionalLight(0xffffff, 2);
    sun.position.set(-1, 3, 2);
    this.#scene.background = new THREE.Color(0x0b0d13);
    this.#scene.add(sun, new THREE.AmbientLight(0xffffff, 0.8), this.#effects);
    addEventListener("resize", () => this.#resize());
    this.#resize();
  }

  /**
   * @param {Picture<Game>} picture
   * @param {number} now
   */
  draw(picture, now) {
    if (picture.isFirst) this.#startAfresh(picture);
    for (const entity of picture.gone) this.#remove(entity);
    for (const entity of picture.appeared) {
      const model = modelOf(picture, entity);
      if (!model) continue;
      this.#models.set(entity, model);
      this.#scene.add(model);
    }
    for (const [entity, model] of this.#models) {
      const at = picture.position(entity);
      if (at) model.position.set(at[0], 0, at[1]);
    }
    this.#poseFighters(picture);
    for (const [entity, { stocked }] of picture.column("arena.pad")) {
      const gem = this.#models.get(entity)?.getObjectByName("gem");
      if (!gem) continue;
      gem.visible = stocked;
      gem.rotation.y = now / 500;
    }
    for (const event of picture.events) this.#effects.play(event, now);
    this.#effects.update(now);
    this.#renderer.render(this.#scene, this.#camera);
  }

  /**
   * The point of the map under the mouse.
   * @param {Point} pointer
   * @returns {Point}
   */
  toMap(pointer) {
    const caster = new THREE.Raycaster();
    caster.setFromCamera(new THREE.Vector2(...pointer), this.#camera);
    const hit = caster.ray.intersectPlane(AIM_PLANE, new THREE.Vector3());
    return hit ? [hit.x, hit.z] : [0, 0];
  }

  /** @param {Picture<Game>} picture */
  #startAfresh(picture) {
    for (const entity of this.#models.keys()) this.#remove(entity);
    discard(this.#terrain);
    this.#terrain = terrain(picture);
    this.#scene.add(this.#terrain);
    // Someone who watches has no fighter to follow.
    this.#lookAt(new THREE.Vector3(picture.mapSize[0] / 2, 0, picture.mapSize[1] / 2));
  }

  /** @param {Picture<Game>} picture */
  #poseFighters(picture) {
    const owners = picture.column("owner");
    for (const [entity, { health, facing }] of picture.column("arena.fighter")) {
      const model = this.#models.get(entity);
      if (!model) continue;
      model.visible = health > 0;
      model.getObjectByName("body")?.rotation.set(0, -Math.atan2(facing[1], facing[0]), 0);
      model.getObjectByName("health")?.scale.setX((1.3 * health) / FULL_HEALTH);
      if (owners.number(entity, "seat") === picture.seat) this.#lookAt(model.position);
    }
  }

  /** @param {THREE.Vector3} target */
  #lookAt(target) {
    this.#camera.position.addVectors(target, CAMERA_OFFSET);
    this.#camera.lookAt(target);
  }

  /** @param {number} entity */
  #remove(entity) {
    const model = this.#models.get(entity);
    if (model) discard(model);
    this.#models.delete(entity);
  }

  #resize() {
    this.#renderer.setPixelRatio(Math.min(devicePixelRatio, 2));
    this.#renderer.setSize(innerWidth, innerHeight, false);
    this.#camera.aspect = innerWidth / innerHeight;
    this.#camera.updateProjectionMatrix();
  }
}
