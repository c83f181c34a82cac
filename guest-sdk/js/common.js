// What games and add-ons agree on. A game that uses these works with add-ons that do.
// Generated from `guest-sdk/definitions.toml`.

import { Component, Effect, field } from "./data.js";
import { Control } from "./settings.js";

/** Where a player wants to go. */
export const MOVE = new Control("move", "stick", {
  label: "Move",
  keys: ["KeyW", "KeyA", "KeyS", "KeyD", "ArrowUp", "ArrowLeft", "ArrowDown", "ArrowRight"],
});

/** The point that a player aims at. */
export const AIM = new Control("aim", "pointer", {
  label: "Aim",
  keys: [],
});

/** Where an entity is. The host searches by it, and pages draw at it. */
export const Position = new Component("position", {
  /** In map units, from the top left corner. */
  at: field.vec2,
});

/** How fast an entity moves. The game's systems in the `motion` stage act on it. */
export const Velocity = new Component("velocity", {
  /** In map units. */
  perSecond: field.vec2,
});

/** Whose an entity is. */
export const Owner = new Component("owner", {
  /** The seat. */
  seat: field.uint,
  /** That seat's team. */
  team: field.uint,
});

/** Marks an entity that casts its owner's abilities. Taking it away cancels its casts. */
export const Actor = new Component("actor", {});

/** Makes an entity a circle that can be hit. */
export const Body = new Component("body", {
  /** In map units. */
  radius: field.float,
});

/** Damage. As applied, `amount` is what the target really lost, and one that did nothing is left out. */
export const Hurt = new Effect("hurt", {
  /** Who gets the credit: the actor, rather than its missile. */
  source: field.entity,
  /** Who is hurt. */
  target: field.entity,
  /** How much. */
  amount: field.uint,
});

/** Healing. As applied, `amount` is what the target really gained, and one that did nothing is left out. */
export const Heal = new Effect("heal", {
  /** Who gets the credit. */
  source: field.entity,
  /** Who is healed. */
  target: field.entity,
  /** How much. */
  amount: field.uint,
});
