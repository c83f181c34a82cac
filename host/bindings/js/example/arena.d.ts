// What a client of `arena` can read and send. `retick types arena` writes this again.

/** `ability.dash` */
export interface AbilityDash {
  cooldown: [number, number];
  channel: [number, number];
}

/** `ability.heal` */
export interface AbilityHeal {
  cooldown: [number, number];
  channel: [number, number];
}

/** `ability.rocket` */
export interface AbilityRocket {
  cooldown: [number, number];
  channel: [number, number];
}

/** `ability.shoot` */
export interface AbilityShoot {
  cooldown: [number, number];
  channel: [number, number];
}

/** `actor` */
export interface Actor {
}

/** `arena.banner` */
export interface ArenaBanner {
  until: number;
}

/** `arena.brain` */
export interface ArenaBrain {
  thinkAt: number;
  waypoint: [number, number];
  trail: [number, number];
  trailUntil: number;
  clockwise: boolean;
  target: number;
  fireAt: number;
  firing: boolean;
  aim: [number, number];
  error: [number, number];
  health: number;
}

/** `arena.clock` */
export interface ArenaClock {
  display: number;
  seconds: number;
}

/** `arena.dead` */
export interface ArenaDead {
  until: number;
}

/** `arena.decal` */
export interface ArenaDecal {
}

/** `arena.drawn` */
export interface ArenaDrawn {
  health: number;
  aura: number;
  panel: number;
}

/** `arena.fighter` */
export interface ArenaFighter {
  health: number;
  facing: [number, number];
  shieldedUntil: number;
  boostedUntil: number;
  healing: boolean;
}

/** `arena.listed` */
export interface ArenaListed {
  score: number;
}

/** `arena.pad` */
export interface ArenaPad {
  kind: number;
  at: [number, number];
  stocked: boolean;
  restockAt: number;
}

/** `arena.rocket` */
export interface ArenaRocket {
  shooter: number;
  direction: [number, number];
  range: number;
}

/** `arena.round` */
export interface ArenaRound {
  phase: number;
  beatAt: number;
  beatsLeft: number;
  startsAt: number;
  endsAt: number;
  scoreLimit: number;
  usualScoreLimit: number;
}

/** `arena.team` */
export interface ArenaTeam {
  index: number;
  score: number;
}

/** `body` */
export interface Body {
  radius: number;
}

/** `owner` */
export interface Owner {
  seat: number;
  team: number;
}

/** `position` */
export interface Position {
  at: [number, number];
}

/** `velocity` */
export interface Velocity {
  perSecond: [number, number];
}

/** `view.bar` */
export interface ViewBar {
  fraction: number;
  offset: [number, number];
  width: number;
  colour: number;
}

/** `view.focus` */
export interface ViewFocus {
  width: number;
}

/** `view.hud` */
export interface ViewHud {
  place: number;
  order: number;
  label: string;
  value: string;
  fraction: number;
  colour: number;
}

/** `view.label` */
export interface ViewLabel {
  text: string;
  offset: [number, number];
  size: number;
  colour: number;
}

/** `view.only` */
export interface ViewOnly {
  seat: number;
}

/** `view.shape` */
export interface ViewShape {
  form: number;
  size: [number, number];
  angle: number;
  fill: number;
  stroke: number;
  glow: number;
  layer: number;
}

/** `view.sprite` */
export interface ViewSprite {
  image: number;
  size: [number, number];
  angle: number;
  tint: number;
  layer: number;
}

/** `view.theme` */
export interface ViewTheme {
  floor: number;
  grid: number;
  wall: number;
  edge: number;
}

/** `view.beam` */
export interface ViewBeam {
  from: [number, number];
  to: [number, number];
  width: number;
  colour: number;
  millis: number;
}

/** `view.burst` */
export interface ViewBurst {
  at: [number, number];
  radius: number;
  colour: number;
  sparks: number;
  millis: number;
}

/** `view.notice` */
export interface ViewNotice {
  text: string;
  colour: number;
  only: number;
}

/** `view.popup` */
export interface ViewPopup {
  at: [number, number];
  text: string;
  colour: number;
}

/** `view.shake` */
export interface ViewShake {
  strength: number;
  only: number;
}

/** `view.sound` */
export interface ViewSound {
  sound: number;
  at: [number, number];
  volume: number;
  only: number;
}

export interface Game {
  components: {
    "ability.dash": AbilityDash;
    "ability.heal": AbilityHeal;
    "ability.rocket": AbilityRocket;
    "ability.shoot": AbilityShoot;
    actor: Actor;
    "arena.banner": ArenaBanner;
    "arena.brain": ArenaBrain;
    "arena.clock": ArenaClock;
    "arena.dead": ArenaDead;
    "arena.decal": ArenaDecal;
    "arena.drawn": ArenaDrawn;
    "arena.fighter": ArenaFighter;
    "arena.listed": ArenaListed;
    "arena.pad": ArenaPad;
    "arena.rocket": ArenaRocket;
    "arena.round": ArenaRound;
    "arena.team": ArenaTeam;
    body: Body;
    owner: Owner;
    position: Position;
    velocity: Velocity;
    "view.bar": ViewBar;
    "view.focus": ViewFocus;
    "view.hud": ViewHud;
    "view.label": ViewLabel;
    "view.only": ViewOnly;
    "view.shape": ViewShape;
    "view.sprite": ViewSprite;
    "view.theme": ViewTheme;
  };
  events: {
    "view.beam": ViewBeam;
    "view.burst": ViewBurst;
    "view.notice": ViewNotice;
    "view.popup": ViewPopup;
    "view.shake": ViewShake;
    "view.sound": ViewSound;
  };
  controls: {
    aim: "pointer";
    dash: "press";
    heal: "press";
    move: "stick";
    rocket: "hold";
    shoot: "hold";
  };
}
