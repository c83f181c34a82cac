// What things look like. The map's x and y are the scene's x and z, and the scene's y is up.

import * as THREE from "three";

/** @import { Picture } from "retick" */
/** @import { Game } from "./arena.js" */

const TEAM_COLOURS = [0x4fb8ff, 0xff6464, 0xb0e84f, 0xb78cff, 0xffa445, 0x45e6cf, 0xff8ad4, 0xe6ebf2];
/** By the field `kind` of `arena.pad`: health, and power. */
const PICKUP_COLOURS = [0x5fe39a, 0xffd34d];
const WALL_HEIGHT = 1.2;
/** The height at which shots fly. */
export const GUN_HEIGHT = 0.7;

// Every model is made of these, scaled, so only its materials need to be freed.
export const BOX = new THREE.BoxGeometry();
export const BALL = new THREE.SphereGeometry(0.5, 16, 12);
const CAPSULE = new THREE.CapsuleGeometry(0.5, 0.4, 6, 16);
const GEM = new THREE.OctahedronGeometry(0.5);

/**
 * @param {THREE.BufferGeometry} geometry
 * @param {number} color
 * @param {[number, number, number]} size
 * @param {[number, number, number]} at
 */
function part(geometry, color, size, at) {
  const mesh = new THREE.Mesh(geometry, new THREE.MeshLambertMaterial({ color }));
  mesh.scale.set(...size);
  mesh.position.set(...at);
  return mesh;
}

/**
 * Takes a model out of its scene, and frees it.
 * @param {THREE.Object3D} model
 */
export function discard(model) {
  model.removeFromParent();
  model.traverse((child) => child instanceof THREE.Mesh && child.material.dispose());
}

/** @param {Picture<Game>} picture */
export function terrain({ mapSize: [mapWidth, mapHeight], walls }) {
  const model = new THREE.Group();
  model.add(part(BOX, 0x2a3042, [mapWidth, 1, mapHeight], [mapWidth / 2, -0.5, mapHeight / 2]));
  for (const [x, y, width, height] of walls) {
    model.add(part(BOX, 0x66749a, [width, WALL_HEIGHT, height], [x + width / 2, WALL_HEIGHT / 2, y + height / 2]));
  }
  return model;
}

/**
 * The model of an entity that has just appeared, if it has one. Each faces along x.
 * @param {Picture<Game>} picture
 * @param {number} entity
 */
export function modelOf(picture, entity) {
  const model = new THREE.Group();
  const pad = picture.column("arena.pad").get(entity);
  if (picture.column("arena.fighter").has(entity)) {
    const colour = TEAM_COLOURS[picture.column("owner").number(entity, "team") % TEAM_COLOURS.length];
    const body = part(CAPSULE, colour, [1, 1, 1], [0, 0.7, 0]);
    body.name = "body";
    body.add(part(BOX, 0xe6ebf2, [0.8, 0.2, 0.2], [0.6, 0, 0]));
    const health = part(BOX, 0x5fe39a, [1, 0.12, 0.12], [0, 1.8, 0]);
    health.name = "health";
    return model.add(body, health);
  }
  if (picture.column("arena.rocket").has(entity)) {
    return model.add(part(BALL, 0xff9d42, [0.5, 0.5, 0.5], [0, GUN_HEIGHT, 0]));
  }
  if (pad) {
    const gem = part(GEM, PICKUP_COLOURS[pad.kind], [1, 1, 1], [0, 0.7, 0]);
    gem.name = "gem";
    return model.add(part(BALL, 0x454f6b, [1.5, 0.15, 1.5], [0, 0, 0]), gem);
  }
  return null;
}
