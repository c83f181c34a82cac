// What games and add-ons agree on. A game that uses these works with add-ons that do.
// Generated from `guest-sdk/definitions.toml`.

import { Component, Effect, Event, field } from "./data.js";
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

/** Hides an entity from all but these seats and teams. Declaring it keeps the match on the server. */
export const Secret = new Component("retick.secret", {
  /** The seats that see it. */
  seats: field.set,
  /** The teams that see it. */
  teams: field.set,
});

/** What a player has chosen. The host posts it, and so can a script for a computer player. */
export const Choice = new Effect("retick.choice", {
  /** The button, text box or entity that was chosen, or none. */
  source: field.entity,
  /** Who chose. */
  seat: field.uint,
  /** The `index` of what was chosen. */
  index: field.uint,
  /** What was typed. */
  text: field.text(64),
});

/** How the match has ended for one person. The host posts one for each, in the closing frame. */
export const Verdict = new Effect("retick.verdict", {
  /** None. */
  source: field.entity,
  /** Tells apart those who have had one seat. */
  person: field.uint,
  /** The seat that they had. */
  seat: field.uint,
  /** How it ended for them. */
  ending: field.choice(["undecided", "won", "drew", "lost", "forfeited"]),
});

/** Changes a number in a person's record. Only a frame with verdicts may emit it. */
export const Remember = new Event("retick.remember", {
  /** As in their verdict. */
  person: field.uint,
  /** The number's name. */
  name: field.text(32),
  /** What is done to it. */
  update: field.choice(["add", "raise"]),
  /** By or to how much. */
  amount: field.int,
});
