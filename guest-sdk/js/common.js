// What games and add-ons agree on. A game that uses these works with add-ons that do.

import { Component, Effect, field } from "./data.js";
import { Control } from "./settings.js";

/** Where a player wants to go. */
export const MOVE = new Control("move", "stick", {
  label: "Move",
  keys: ["KeyW", "KeyA", "KeyS", "KeyD", "ArrowUp", "ArrowLeft", "ArrowDown", "ArrowRight"],
});
/** The point that a player aims at. */
export const AIM = new Control("aim", "pointer", { label: "Aim" });

/** Where an entity is. The host searches by it, and pages draw at it. */
export const Position = new Component("position", { at: field.vec2 });
/** How fast an entity moves. The game's systems in the `motion` stage act on it. */
export const Velocity = new Component("velocity", { perSecond: field.vec2 });
/** Whose an entity is. */
export const Owner = new Component("owner", { seat: field.uint, team: field.uint });
/** Marks an entity that casts its owner's abilities. Taking it away cancels its casts. */
export const Actor = new Component("actor", {});
/** Makes an entity a circle that can be hit. */
export const Body = new Component("body", { radius: field.float });

/** Damage. As applied, `amount` is what the target really lost. */
export const Hurt = new Effect("hurt", { source: field.entity, target: field.entity, amount: field.uint });
/** Healing. As applied, `amount` is what the target really gained. */
export const Heal = new Effect("heal", { source: field.entity, target: field.entity, amount: field.uint });
