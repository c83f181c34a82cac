// The game's events, as flashes that fade.

import * as THREE from "three";

import { BALL, BOX, GUN_HEIGHT, discard } from "./models.js";

/** @import { GameEvent } from "retick" */
/** @import { Game } from "./arena.js" */

export class Effects extends THREE.Group {
  /**
   * `growth` is the width that it grows to, if it grows.
   * @type {Map<THREE.Mesh<THREE.BufferGeometry, THREE.Material>, { began: number, millis: number, growth: number }>}
   */
  #playing = new Map();

  /**
   * @param {GameEvent<Game>} event
   * @param {number} now
   */
  play(event, now) {
    if (event.name === "view.beam") {
      const { from, to, width, colour, millis } = event.fields;
      const beam = this.#start(BOX, colour, { began: now, millis, growth: 0 });
      const along = new THREE.Vector2(to[0] - from[0], to[1] - from[1]);
      beam.position.set(from[0] + along.x / 2, GUN_HEIGHT, from[1] + along.y / 2);
      beam.rotation.y = -along.angle();
      beam.scale.set(along.length(), width, width);
    } else if (event.name === "view.burst") {
      const { at, radius, colour, millis } = event.fields;
      const burst = this.#start(BALL, colour, { began: now, millis, growth: 2 * radius });
      burst.position.set(at[0], GUN_HEIGHT, at[1]);
    }
  }

  /** @param {number} now */
  update(now) {
    for (const [mesh, { began, millis, growth }] of this.#playing) {
      const age = (now - began) / Math.max(millis, 1);
      mesh.material.opacity = growth > 0 ? 0.5 * (1 - age) : 1 - age;
      if (growth > 0) mesh.scale.setScalar(growth * Math.sqrt(age));
      if (age < 1) continue;
      discard(mesh);
      this.#playing.delete(mesh);
    }
  }

  /**
   * @param {THREE.BufferGeometry} geometry
   * @param {number} colour as 0xRRGGBBAA
   * @param {{ began: number, millis: number, growth: number }} timing
   */
  #start(geometry, colour, timing) {
    const material = new THREE.MeshBasicMaterial({ color: colour >>> 8, transparent: true, depthWrite: false });
    const mesh = new THREE.Mesh(geometry, material);
    this.#playing.set(mesh, timing);
    this.add(mesh);
    return mesh;
  }
}
