// The messages of the page's WebSocket (`Request` and `Reply`), of its routes and of the admin's API.
// Generated from the server's Rust types. Do not edit it, but run:
//     RETICK_WRITE_TYPES=1 cargo test --test page_types

/**
 * What a player is doing.
 */
export type Activity = "waiting" | "idle" | "starting" | "playing" | "watching" | "away";

export type Actor = "admin" | "folder" | "server";

/**
 * The body of `POST announce`.
 */
export type AnnounceRequest = {
  text: string,
};

/**
 * Where the page fetches an image or a sound.
 */
export type AssetLink = {
  name: string,
  url: string,
  type: string,
};

/**
 * A player, as the out-of-sync dialog lists them.
 */
export type Attendee = {
  /**
   * Their seat.
   */
  seat: Seat,
  /**
   * Their name.
   */
  name: string,
  /**
   * Whether they are in sync with this machine.
   */
  standing: Standing,
};

/**
 * Something about a game that players can wish for.
 */
export type Attribute = {
  /**
   * What players read and type.
   */
  name: string,
  /**
   * One line of explanation.
   */
  about: string,
  /**
   * What a wish for it must add.
   */
  operand: Operand,
};

export type AuditEntry = {
  /**
   * In seconds since 1970.
   */
  at: number,
  by: Actor,
  what: string,
  /**
   * Why it was not done, if it was not.
   */
  refused: string | null,
};

/**
 * The reply to `GET audit`.
 */
export type AuditReply = {
  /**
   * Newest first.
   */
  entries: Array<AuditEntry>,
};

export type Ban = {
  id: PlayerId,
  name: string,
  /**
   * Nobody else gets in from here either.
   */
  address: string | null,
  reason: string,
  /**
   * In milliseconds since 1970. The admin is given seconds.
   */
  until: number | null,
};

/**
 * The body of `POST ban`.
 */
export type BanRequest = {
  player: string,
  reason?: string,
  /**
   * By default, the ban is permanent.
   */
  minutes?: number | null,
  /**
   * Whether it covers everyone at the player's network address.
   */
  address?: boolean,
};

/**
 * Where start boxes come from.
 */
export type BoxSource = "preferred" | "typical" | "map" | "none";

/**
 * The body of `POST boxes`.
 */
export type BoxesRequest = {
  map: string,
  /**
   * `ffa`, or a number of teams.
   */
  mode: string,
  /**
   * Each is x, y, width and height. With none, new matches use the map's own.
   */
  boxes: Array<[number, number, number, number]>,
};

/**
 * A line of the waiting room's chat, or of a party's.
 */
export type ChatLine = {
  /**
   * Rises with each line.
   */
  number: number,
  /**
   * Nobody, for an announcement.
   */
  from: PlayerId | null,
  name: string,
  text: string,
  /**
   * The open room that it is relayed from.
   */
  room: RoomId | null,
  /**
   * Whether it is sent only to the speaker's party.
   */
  party: boolean,
};

/**
 * What a player has chosen: an entity, an index, a short text, or several of those. Unlike an
 * [`Input`], it is never predicted.
 */
export type Choice = {
  /**
   * The button or other entity that was chosen, or 0 for none.
   */
  entity: number,
  /**
   * Any number that the game understands.
   */
  index: number,
  /**
   * One line of at most [`MAX_CHOICE_BYTES`].
   */
  text: string,
};

/**
 * What an admin is shown of the cluster.
 */
export type ClusterRow = {
  /**
   * Without its password.
   */
  store: string,
  connected: boolean,
  /**
   * Why Valkey cannot be used, or does not take all that it should.
   */
  trouble: string | null,
  nodes: Array<NodeRow>,
};

/**
 * How a game's number must relate to a wish's.
 */
export type Comparison = "<" | "<=" | "=" | ">=" | ">";

/**
 * Something that a player operates.
 */
export type Control = {
  /**
   * The name that scripts share it by. It is empty where a swap has taken a control away, so
   * that the others keep their positions.
   */
  name: string,
  /**
   * How it is operated.
   */
  kind: ControlKind,
  /**
   * What players read.
   */
  label: string,
  /**
   * Its keys as browsers name them, or `MouseLeft`, `MouseMiddle` and `MouseRight`.
   * A stick has them in fours: up, left, down, right.
   */
  keys: Array<string>,
};

/**
 * How a control is operated.
 */
export type ControlKind = "hold" | "stick" | "pointer" | "press" | "drag";

/**
 * A save is about to be loaded.
 */
export type Countdown = {
  save: SaveNumber,
  seconds: number,
};

/**
 * Where a page may open a WebTransport session, for its tunnel's datagrams.
 */
export type DatagramOffer = {
  /**
   * It holds a secret that names the tunnel.
   */
  url: string,
  /**
   * The SHA-256 hash of the certificate.
   */
  certificate: Array<number>,
};

/**
 * Why a visit is over, or never began.
 */
export type DismissCause = "replaced" | "uninvited" | "kicked" | "banned" | "failed";

/**
 * The reply to a change that was made.
 */
export type DoneReply = {
  /**
   * What was done, for the admin to read.
   */
  done: string,
};

/**
 * The body of `POST end`.
 */
export type EndRequest = {
  match: string,
  reason?: string,
};

/**
 * The reply to any request that failed.
 */
export type ErrorReply = {
  /**
   * Why, for the admin to read. It may have several lines.
   */
  error: string,
};

export type FaultRecord = {
  at: number,
  /**
   * A fault of the scoring script has no match, variant or frame.
   */
  match_id: number | null,
  variant: string | null,
  script: string,
  hash: string,
  /**
   * For the scoring script, it is the attribute.
   */
  system: string | null,
  frame: number | null,
  message: string,
  /**
   * The source around the fault and its stack trace, if the script has them.
   */
  trace: string,
  switched_off: boolean,
};

/**
 * A named part of a row.
 */
export type Field = {
  /**
   * Its name.
   */
  name: string,
  /**
   * How its words are read.
   */
  kind: FieldKind,
  /**
   * How many 32-bit words it takes.
   */
  words: number,
};

/**
 * How the words of a field are read.
 */
export type FieldKind = "int" | "uint" | "float" | "flag" | "entity" | "text";

/**
 * A script, variant file, map, asset or pack, with its versions.
 */
export type FileRow = {
  /**
   * Where new matches get it from, if it is in use.
   */
  using: FileSource | null,
  active: number | null,
  /**
   * The pack that has a file of this name.
   */
  pack: string | null,
  /**
   * Newest first.
   */
  versions: Array<Version>,
  can_revert: boolean,
  /**
   * The version that Restore brings back, while none is in use.
   */
  restores: number | null,
  /**
   * Why the folder's change to it has not been taken.
   */
  refused: string | null,
  /**
   * Of a script: its world, and the hash by which matches know it.
   */
  kind: string | null,
  hash: string | null,
  used_by: Array<string>,
  label: PackManifest | null,
  role: Role,
  name: string,
};

/**
 * Where the file that is in use comes from.
 */
export type FileSource = "version" | "pack" | "built-in";

/**
 * The reply to `GET files`.
 */
export type FilesReply = {
  files: Array<FileRow>,
  variants: Array<VariantEntry>,
  /**
   * What is wrong with the folders, or with files that are in use.
   */
  problems: Array<string>,
  /**
   * The files that are being compiled and tried now.
   */
  checking: Array<string>,
};

/**
 * A position in the log. Frame `n` names both the state after `n` steps and the step that starts
 * from that state.
 */
export type Frame = number;

/**
 * A variant, one of its line-ups and one of its maps.
 */
export type Game = {
  /**
   * The variant's name.
   */
  variant: string,
  /**
   * The variant's mod.
   */
  modName: string,
  /**
   * How the seats are divided.
   */
  mode: Mode,
  /**
   * The number of seats on each team.
   */
  teams: Array<number>,
  /**
   * The map's name.
   */
  map: string,
};

/**
 * The games and options that a ticket can ask for.
 */
export type GameOffer = {
  variants: Array<VariantCard>,
  attributes: Array<Attribute>,
  maps: Array<string>,
  mods: Array<string>,
  sizes: Array<Size>,
  extras: Array<string>,
};

/**
 * A visitor's first message, which says who it is. A visitor that sends none is a new guest.
 */
export type Greeting = {
  /**
   * A secret that the visitor has made, by which the lobby recognises it.
   */
  key?: string | null,
  /**
   * A key has a player for each tab. This says which one is coming back. By default, it is the
   * first who is not connected.
   */
  slot?: number | null,
  /**
   * The invite code of a private server.
   */
  invite?: string | null,
  /**
   * A peer will play the seat, so the visitor needs a join address.
   */
  native?: boolean,
  /**
   * The visitor fetches a match's assets, and says when it has them.
   */
  fetches?: boolean,
};

/**
 * The match has stopped because it is out of sync.
 */
export type Halt = {
  desync: Frame,
  players: Array<Attendee>,
  /**
   * In seconds.
   */
  quitIn: number,
};

/**
 * Some of a player's matches, newest first.
 */
export type HistoryPage = {
  matches: Array<OwnMatch>,
  /**
   * What to give as `before` for older ones, if there are any.
   */
  next: number | null,
};

/**
 * The body of `POST invite`.
 */
export type InviteRequest = {
  /**
   * `null` makes the server public.
   */
  code: string | null,
};

/**
 * The body of `POST kick`.
 */
export type KickRequest = {
  player: string,
  reason?: string,
};

/**
 * The reply to `POST launch`.
 */
export type LaunchReply = {
  done: string,
  name: string,
  /**
   * Those that are not the computer's.
   */
  seats: Array<LaunchedSeat>,
};

/**
 * A person's seat in such a match.
 */
export type LaunchedSeat = {
  seat: Seat,
  name: string,
  token: string,
};

/**
 * One mod's best players.
 */
export type Leaderboard = {
  /**
   * Every mod in which someone has a rating.
   */
  mods: Array<string>,
  /**
   * The one that is shown.
   */
  mod: string | null,
  /**
   * The best first. If the asker is not among them, their row comes last.
   */
  rows: Array<LeaderboardRow>,
};

/**
 * One player on a leaderboard.
 */
export type LeaderboardRow = {
  /**
   * From 1. Equal scores share a place.
   */
  place: number | null,
  name: string,
  score: number,
  /**
   * As it was after their latest rated match.
   */
  rating: Rating,
  you: boolean,
};

/**
 * Why a person no longer holds a seat.
 */
export type LeaveReason = "quit" | "lost";

/**
 * What a line of the message list is, which decides how the page shows it.
 */
export type LineKind = "chat" | "team" | "announcement" | "problem" | "news" | "return";

/**
 * What a peer is doing while it has no match to show.
 */
export type Loading = {
  text: string,
  /**
   * From 0 to 1, while something is being fetched.
   */
  done: number | null,
};

/**
 * A message from the lobby to one visitor.
 */
export type LobbyEvent = {
  "type": "you",
  id: PlayerId,
  slot: number,
  name: string,
  ticket: TicketForm,
  queued: boolean,
} | {
  "type": "ignored",
  players: Array<NamedPlayer>,
} | {
  "type": "dismissed",
  cause: DismissCause,
  reason: string,
} | {
  "type": "queued",
  full: boolean,
} | {
  "type": "refused",
  reason: string,
} | {
  "type": "left"
} | {
  "type": "note",
  text: string,
} | {
  "type": "party",
  party: Party | null,
} | {
  "type": "chat"
} & ChatLine | {
  "type": "ready-check",
  game: Game,
  seconds: number,
} | {
  "type": "found",
  game: Game,
  assets: Array<string>,
} | {
  "type": "referred",
  url: string,
  ticket: string,
  stay: string,
} | {
  "type": "rated"
} & RatingChange | {
  "type": "result"
} & ResultCard;

/**
 * The reply to `GET lobby`.
 */
export type LobbyReply = {
  players: Array<PlayerRow>,
  queue: Array<TicketRow>,
  matches: Array<VersionedMatchRow>,
  bans: Array<Ban>,
  mutes: Array<Mute>,
  /**
   * The code that new players must give, if the server is private.
   */
  invite: string | null,
  /**
   * A server that hosts its matches itself has none.
   */
  cluster: ClusterRow | null,
};

/**
 * A map of the catalogue.
 */
export type MapRow = {
  name: string,
  title: string,
  tags: Array<string>,
  max_players: number,
  /**
   * Whether there is a map file for it.
   */
  playable: boolean,
  size: [number, number],
  starts: Array<[number, number]>,
  /**
   * Each is x, y, width and height.
   */
  walls: Array<[number, number, number, number]>,
  modes: Array<ModeBoxes>,
};

/**
 * The reply to `GET maps`.
 */
export type MapsReply = {
  maps: Array<MapRow>,
};

/**
 * A running match.
 */
export type MatchListing = {
  name: string,
  variant: string,
  title: string,
  map: string,
  seats: number,
  people: Array<string>,
  /**
   * Whether only the server runs it, so that it has no join address.
   */
  secret: boolean,
};

/**
 * What a swap would do to one match. It has either an `id` or an `error`.
 */
export type MatchPlan = {
  match: string,
  variant: string,
  /**
   * What `POST swap` takes to carry the plan out.
   */
  id: string | null,
  changes: Array<PlannedChange>,
  /**
   * Why the match cannot be swapped.
   */
  error: string | null,
};

/**
 * How a match ended. It differs from the game's own `Outcome` when players
 * have left a rated match.
 */
export type MatchResult = {
  /**
   * Each team's rank, with 0 for the winners. It is empty if nobody has won.
   */
  ranks: Array<number>,
  /**
   * The seats whose players quit or stayed away, and so are rated as last whatever their team's
   * rank.
   */
  forfeits: Array<Seat>,
  /**
   * The seats whose players did not come back after the server was interrupted, and so are not
   * rated.
   */
  excused: Array<Seat>,
  /**
   * Why no rating changes, or `None` if the match is rated.
   */
  unrated: string | null,
};

/**
 * The state of a match that changes now and then, and is not in its views.
 */
export type MatchStatus = {
  players: Array<Player>,
  /**
   * Whether the game itself has ended. A forfeit decides a match before that.
   */
  isOver: boolean,
  /**
   * The latest few.
   */
  faults: Array<string>,
  /**
   * Why no frames are running.
   */
  notice: string | null,
  /**
   * Statistics to show, each with its label.
   */
  figures: Array<[string, string]>,
  recovery: RecoveryStatus,
  /**
   * The latest few. A page is sent those that are for it, once each.
   */
  lines: Array<MessageLine>,
};

/**
 * How a running match compares with a new one of its variant.
 */
export type MatchVersion = "starting" | "removed" | "older" | "older settings" | "newest";

/**
 * A line of the message list.
 */
export type MessageLine = {
  /**
   * What sort of line it is.
   */
  kind: LineKind,
  /**
   * Whose chat it is.
   */
  name: string | null,
  /**
   * Plain text, which may be anything that a player has typed.
   */
  text: string,
};

/**
 * How the seats of a game are divided.
 */
export type Mode = "1v1" | "teams" | "ffa";

/**
 * The start boxes that new matches get on a map in one team mode.
 */
export type ModeBoxes = {
  /**
   * `ffa`, or `2 teams` and so on.
   */
  mode: string,
  /**
   * A free-for-all has no fixed number.
   */
  teams: number | null,
  /**
   * Each is x, y, width and height.
   */
  boxes: Array<[number, number, number, number]>,
  source: BoxSource,
};

/**
 * What a player asks of a match, besides its controls.
 */
export type Motion = {
  "type": "say",
  text: string,
} | {
  "type": "say-to-team",
  text: string,
} | {
  "type": "choose",
  choice: Choice,
} | {
  "type": "save"
} | {
  "type": "load",
  save: SaveNumber,
} | {
  "type": "continue"
};

export type Mute = {
  id: PlayerId,
  name: string,
  /**
   * Everyone else here is muted too.
   */
  address: string | null,
  /**
   * In seconds since 1970.
   */
  until: number,
};

/**
 * The body of `POST mute`.
 */
export type MuteRequest = {
  player: string,
  /**
   * By default, an hour. 0 lifts the mute.
   */
  minutes?: number | null,
  /**
   * Whether it covers everyone at the player's network address.
   */
  address?: boolean,
};

/**
 * A player's id, with the name to show for it.
 */
export type NamedPlayer = {
  id: PlayerId,
  name: string,
};

/**
 * A game that a ticket may get, and what it lacks.
 */
export type Nearest = {
  /**
   * Which.
   */
  game: Game,
  /**
   * What it earns from the ticket's wishes.
   */
  points: number,
  /**
   * How many more people must accept it.
   */
  missingPlayers: number,
  /**
   * How long until the ticket's threshold has fallen to those points, or 0.
   */
  acceptedIn: number,
  /**
   * The wishes by which it earns less than the ticket's best game.
   */
  unmet: Array<string>,
};

/**
 * A mark that makes a wish a filter, which never relaxes.
 */
export type Need = "required" | "forbidden";

/**
 * What an admin is shown of a node.
 */
export type NodeRow = {
  name: string,
  url: string,
  version: string,
  matches: number,
  /**
   * How many more it would take.
   */
  room: number,
  load: number,
  draining: boolean,
  trouble: string | null,
};

/**
 * A room in which players gather for a match.
 */
export type OpenRoom = {
  id: RoomId,
  variant: string,
  /**
   * A variant's standing room has none.
   */
  game: Game | null,
  /**
   * Those whom the queue has put there.
   */
  guests: Array<string>,
  /**
   * Those who joined it directly.
   */
  joined: Array<string>,
  startsIn: number | null,
};

/**
 * What a wish says besides its attribute's name.
 */
export type Operand = "none" | "number" | "map-name" | "mod-name";

/**
 * A match as one of its players is shown it.
 */
export type OwnMatch = {
  number: number,
  variant: string,
  map: string,
  /**
   * In seconds since 1970.
   */
  at: number,
  length_ms: number,
  verdict: Verdict,
  /**
   * The names of the other people.
   */
  others: Array<string>,
  rating: RatingStep | null,
};

/**
 * The `[pack]` table of `pack.toml`.
 */
export type PackManifest = {
  name: string,
  version: string,
  licence: string,
  about: string,
  requires: Requires,
};

/**
 * The use of one control, as a page sends it: an `Action` with its points in map units.
 */
export type PageAction = {
  control: number,
  at?: [number, number],
  /**
   * Where a drag began.
   */
  origin?: [number, number] | null,
};

/**
 * Players who queue together.
 */
export type Party = {
  /**
   * What others give to join it.
   */
  code: string,
  private: boolean,
  /**
   * The one whose ticket counts, and who may remove others.
   */
  leader: PlayerId | null,
  members: Array<Presence>,
  /**
   * The members who have gone, each with the seconds for which they are still waited for.
   */
  absent: Array<[PlayerId, number]>,
};

/**
 * What a player asks of a party.
 */
export type PartyRequest = {
  "action": "create",
  private: boolean,
} | {
  "action": "join",
  code: string,
} | {
  "action": "remove",
  player: PlayerId,
} | {
  "action": "leave"
};

/**
 * The reply to `POST plan`.
 */
export type PlanReply = {
  /**
   * Matches that have the newest scripts are left out.
   */
  matches: Array<MatchPlan>,
};

/**
 * The body of `POST plan`.
 */
export type PlanRequest = {
  /**
   * A match's name or id. By default, every running match.
   */
  match?: string | null,
};

/**
 * One line of a plan.
 */
export type PlannedChange = {
  /**
   * What happens, such as `kept` or `reset`.
   */
  fate: SwapFate,
  /**
   * What it happens to.
   */
  text: string,
};

/**
 * A ticket as a visitor submits it, with the name to play under.
 */
export type PlayRequest = {
  /**
   * If it is empty, the player's name stays.
   */
  name: string,
  /**
   * One more of the ticket's `variants`.
   */
  variant?: string | null,
  variants: Array<string>,
  sizes: Array<Size>,
  extras: {
    [key in string]: boolean
  },
  wishes: Array<Wish>,
  /**
   * In seconds. Without one, the server's default applies.
   */
  deadline: number | null,
  fill: boolean,
  never_alone: boolean,
  /**
   * A room to join directly, in place of the choices above and the wishes.
   */
  room: RoomId | null,
  /**
   * What the player has picked for each game. They are their own, even in a party.
   */
  options: Record<string,
  Record<string,
  string[]>>,
};

/**
 * The state of a playback. It is sent at each change, and not for each frame that plays.
 */
export type Playback = {
  /**
   * The number of the latest command.
   */
  order: number,
  playing: boolean,
  speed: number,
  /**
   * Where an unfinished seek is going.
   */
  seeking: Frame | null,
  frame: Frame,
  /**
   * That of the state at `frame`.
   */
  checksum: string,
  end: Frame,
  /**
   * Why the recording ends before its match did.
   */
  flaw: string | null,
  /**
   * Whether it has stopped because the next frame is out of sync.
   */
  stuck: boolean,
};

/**
 * Who is in a seat.
 */
export type Player = {
  /**
   * The name to show, of at most [`MAX_NAME_BYTES`].
   */
  name: string,
  /**
   * The seat's team, counted from 0.
   */
  team: number,
  /**
   * Whether scripts drive its controls.
   */
  computer: boolean,
  /**
   * Set from the frame on which a person leaves until one joins.
   */
  left: LeaveReason | null,
};

/**
 * Tells people apart, from one ticket to the next. The caller chooses it.
 */
export type PlayerId = number;

/**
 * Something that each player picks before a match, such as a class, a role or a deck.
 */
export type PlayerOption = {
  /**
   * What scripts and tickets call it.
   */
  name: string,
  /**
   * What players read.
   */
  label: string,
  /**
   * What can be picked.
   */
  choices: Array<string>,
  /**
   * The picks of someone who has made none. Everyone picks so many.
   */
  default: Array<string>,
  /**
   * How often one player may pick the same choice.
   */
  copies: number,
};

/**
 * Someone whom the lobby has in mind.
 */
export type PlayerRow = {
  address: string | null,
  /**
   * In seconds since 1970.
   */
  muted_until: number | null,
  id: PlayerId,
  name: string,
  doing: Activity,
};

/**
 * Someone in the waiting room or in a party.
 */
export type Presence = {
  id: PlayerId,
  name: string,
  doing: Activity,
};

/**
 * How well someone plays.
 */
export type Rating = {
  /**
   * The estimate. A newcomer's is 25.
   */
  mean: number,
  /**
   * Its standard deviation. A newcomer's is a third of that.
   */
  deviation: number,
};

/**
 * What a match has done to a player's rating in one mod.
 */
export type RatingChange = {
  /**
   * The hash of the match's launch, as in its set-up.
   */
  launch: string,
  mod: string,
  before: Rating,
  after: Rating,
};

/**
 * What a match did to a rating.
 */
export type RatingStep = {
  before: Rating,
  after: Rating,
};

/**
 * The state of saves and of recovery from a desync. It is a `Situation` with its times in whole
 * seconds, so that it changes only once a second.
 */
export type RecoveryStatus = {
  /**
   * The player who decides. The three flags say which of their buttons work.
   */
  master: Seat | null,
  maySave: boolean,
  mayLoad: boolean,
  mayContinue: boolean,
  saves: Array<SaveSlot>,
  halt: Halt | null,
  countdown: Countdown | null,
  /**
   * Whether this game has split from the server's.
   */
  relayed: boolean,
  rated: boolean,
};

/**
 * What a page asks of its playback. Whatever it leaves out stays as it is.
 */
export type ReplayCommand = {
  /**
   * The page's own count, which comes back in [`Playback`].
   */
  number: number,
  playing?: boolean,
  speed?: number,
  seek?: Frame,
  /**
   * Goes on past the frame at which the recording is out of sync.
   */
  carryOn?: boolean,
};

/**
 * A message to a page.
 */
export type Reply = {
  "type": "lobby"
} & GameOffer | {
  "type": "hall"
} & WaitingRoom | {
  "type": "standing"
} & TicketStatus | {
  "type": "queued",
  full: boolean,
} | {
  "type": "matches",
  matches: Array<MatchListing>,
} | {
  "type": "seated",
  token: string,
  play: string,
  watch: string,
} | {
  "type": "booked",
  address: string,
  seat: Seat,
} | {
  "type": "watching",
  name: string,
  watch: string,
} | {
  "type": "peer"
} & Loading | {
  "type": "match",
  seat: Seat | null,
  /**
   * Whether the page may ask to run the match itself.
   */
  predictable: boolean,
  title: string,
  frameMs: number,
  /**
   * Whether a peer runs ahead of the server, and so can show its player's controls at once.
   */
  rollsBack: boolean,
  /**
   * Whether only the server may run the match.
   */
  isSecret: boolean,
  /**
   * What the match's recording is found by.
   */
  launch: string,
  map: Terrain,
  controls: Array<Control>,
  components: Array<Schema>,
  events: Array<Schema>,
  assets: Array<AssetLink>,
} | {
  "type": "tunnel",
  files: Array<string>,
  datagrams: DatagramOffer | null,
} | {
  "type": "views-restarted"
} | {
  "type": "status"
} & MatchStatus & Partial<MatchResult> | {
  "type": "playback"
} & Playback | {
  "type": "ended",
  reason: string,
} | {
  "type": "requeued",
  reason: string,
} | {
  "type": "pong",
  at: number,
} | {
  "type": "relayed",
  url: string,
} | {
  "type": "moved",
  port: number,
} | {
  "type": "handed-over",
  url: string,
} | LobbyEvent;

/**
 * The file of an out-of-sync report.
 */
export type ReportRow = {
  name: string,
  /**
   * When it was written, in seconds since 1970.
   */
  at: number,
  bytes: number,
};

/**
 * The reply to `GET reports`.
 */
export type ReportsReply = {
  /**
   * Newest first.
   */
  reports: Array<ReportRow>,
};

/**
 * A message from a page.
 */
export type Request = {
  "type": "hello"
} & Greeting | {
  "type": "play"
} & PlayRequest | {
  "type": "prefer"
} & PlayRequest | {
  "type": "ready",
  ready: boolean,
} | {
  "type": "fetched"
} | {
  "type": "party"
} & PartyRequest | {
  "type": "say",
  text: string,
  party?: boolean,
} | {
  "type": "ignore",
  player: PlayerId,
  ignored: boolean,
} | {
  "type": "resume",
  token: string,
} | {
  "type": "watch",
  name: string,
} | {
  "type": "unwatch"
} | {
  "type": "leave"
} | {
  "type": "input",
  held: Array<PageAction>,
  presses: Array<PageAction>,
  seen: Frame,
} | {
  "type": "motion",
  motion: Motion,
} | {
  "type": "predict"
} | {
  "type": "stop-views"
} | {
  "type": "restart-views"
} | {
  "type": "own-components"
} | {
  "type": "replay"
} & ReplayCommand | {
  "type": "ack"
} | {
  "type": "ping",
  at: number,
};

/**
 * What a pack needs of the server.
 */
export type Requires = {
  /**
   * The oldest Retick that runs it.
   */
  retick: string,
  /**
   * Scripts that it does not bring.
   */
  scripts: Array<string>,
};

/**
 * All that a results screen shows, for a page that no longer has the match.
 */
export type ResultCard = {
  launch: string,
  title: string,
  seat: Seat,
  players: Array<Player>,
  /**
   * Each team's rank, with 0 for the winners. It is empty if nobody has won.
   */
  ranks: Array<number>,
  /**
   * The seats whose players quit or stayed away, and so are rated as last whatever their team's
   * rank.
   */
  forfeits: Array<Seat>,
  /**
   * The seats whose players did not come back after the server was interrupted, and so are not
   * rated.
   */
  excused: Array<Seat>,
  /**
   * Why no rating changes, or `None` if the match is rated.
   */
  unrated: string | null,
};

/**
 * The body of `POST revert`.
 */
export type RevertRequest = {
  file: string,
  /**
   * By default, the version before the one in use. Version 0 removes the file.
   */
  version?: number | null,
};

/**
 * What a file is for. The order matters: a file can depend only on files of earlier roles.
 */
export type Role = "asset" | "tileset" | "map" | "script" | "pack" | "variant";

/**
 * Names a room: `VARIANT` for a standing room, and `VARIANT/MODE/MAP` for an open one, which may
 * grow.
 */
export type RoomId = string;

/**
 * Counts a match's saves from 1. Every machine gives a save the same number.
 */
export type SaveNumber = number;

/**
 * A save of the match.
 */
export type SaveSlot = {
  /**
   * Its number.
   */
  number: SaveNumber,
  /**
   * The frame that it was made at.
   */
  frame: Frame,
  /**
   * The frames of play that it holds, which is fewer if a save had been loaded before.
   */
  tick: number,
  /**
   * Whether the timer asked for it.
   */
  timed: boolean,
};

/**
 * The name and fields of a component or an event.
 */
export type Schema = {
  /**
   * The name that scripts share it by.
   */
  name: string,
  /**
   * Its fields, in the order that their words are stored.
   */
  fields: Array<Field>,
  /**
   * The number of words in a row.
   */
  words: number,
};

/**
 * What one script may use.
 */
export type ScriptLimits = {
  /**
   * For a frame.
   */
  fuel: number,
  memory_bytes: number,
};

/**
 * A player's place in a match, counted from 0.
 */
export type Seat = number;

/**
 * The sizes of game that the simple mode tells apart.
 */
export type Size = "1v1" | "small-teams" | "big-teams" | "ffa";

export type Source = "folder" | "upload";

/**
 * Whether a player is in sync with this machine.
 */
export type Standing = "ok" | "desynced" | "quit";

/**
 * What a swap does to some part of a match.
 */
export type SwapFate = "refused" | "reset" | "dropped" | "replaced" | "added" | "kept";

/**
 * The body of `POST swap`.
 */
export type SwapRequest = {
  /**
   * The ids of the plans to carry out.
   */
  plans: Array<string>,
};

/**
 * A map as the page draws it.
 */
export type Terrain = {
  title: string,
  size: [number, number],
  /**
   * Each is x, y, width and height.
   */
  walls: Array<[number, number, number, number]>,
};

/**
 * What a player asks of the queue. It is remembered between visits.
 */
export type TicketForm = {
  variants: Array<string>,
  sizes: Array<Size>,
  extras: {
    [key in string]: boolean
  },
  wishes: Array<Wish>,
  /**
   * In seconds. Without one, the server's default applies.
   */
  deadline: number | null,
  fill: boolean,
  never_alone: boolean,
  /**
   * A room to join directly, in place of the choices above and the wishes.
   */
  room: RoomId | null,
  /**
   * What the player has picked for each game. They are their own, even in a party.
   */
  options: Record<string,
  Record<string,
  string[]>>,
};

/**
 * A ticket in the queue.
 */
export type TicketRow = {
  id: number,
  /**
   * Those of a party are joined by commas.
   */
  name: string,
  waited_ms: number,
  deadline_ms: number,
  /**
   * As text.
   */
  ticket: string,
  /**
   * Why it is not playing yet.
   */
  reason: string | null,
};

/**
 * The progress of one player's ticket in the queue.
 */
export type TicketStatus = {
  deadline: number,
  /**
   * How well it goes with the ticket of each other player in the waiting room, from -1 to 1.
   */
  affinities: Array<[PlayerId, number]>,
  /**
   * How long it has waited.
   */
  waited: number,
  /**
   * The most points that a game earns, of those that its filters allow. Without any such game
   * there are none.
   */
  maxPoints: number | null,
  /**
   * The fewest points that it accepts now.
   */
  threshold: number,
  /**
   * The game that it is closest to playing.
   */
  nearest: Nearest | null,
  /**
   * Whether that game is ready, and held for more players.
   */
  held: boolean,
  /**
   * Why it is not playing yet, as a sentence.
   */
  reason: string,
  /**
   * What its order names that is not on offer, or cannot be scored.
   */
  notes: Array<string>,
};

/**
 * The body of `POST unban`.
 */
export type UnbanRequest = {
  player: string,
};

export type Usage = {
  name: string,
  hash: string,
  frames: number,
  /**
   * For a frame.
   */
  mean_fuel: number,
  peak_fuel: number,
  peak_memory_bytes: number,
  faults: number,
  /**
   * In seconds since 1970.
   */
  last_run_at: number,
};

/**
 * The reply to `GET usage`.
 */
export type UsageReply = {
  /**
   * By name, and the latest version first.
   */
  scripts: Array<Usage>,
  /**
   * Newest first.
   */
  faults: Array<FaultRecord>,
  limits: ScriptLimits,
};

/**
 * What the page shows of a variant.
 */
export type VariantCard = {
  name: string,
  /**
   * What `!play` calls it.
   */
  number: number,
  title: string,
  about: string,
  modes: Array<Mode>,
  /**
   * The fewest and the most.
   */
  players: [number, number],
  ranked: boolean,
  map: Terrain | null,
  options: Array<PlayerOption>,
};

export type VariantEntry = {
  name: string,
  title: string,
  on: boolean,
  scripts: Array<string>,
  maps: Array<string>,
  problem: string | null,
};

/**
 * The body of `POST variant`.
 */
export type VariantRequest = {
  name: string,
  /**
   * Whether players are to be offered the variant.
   */
  on: boolean,
};

/**
 * How a match ended for one player.
 */
export type Verdict = "won" | "drew" | "lost" | "forfeited" | "undecided";

export type Version = {
  number: number,
  hash: string,
  bytes: number,
  source: Source,
  /**
   * The path or name of its file.
   */
  origin: string,
  /**
   * In seconds since 1970.
   */
  at: number,
  /**
   * Why it was reverted, if it was.
   */
  withdrawn: string | null,
};

/**
 * A running match, and whether its scripts are the newest.
 */
export type VersionedMatchRow = {
  version: MatchVersion,
  /**
   * Whether a swap would bring it up to date.
   */
  outdated: boolean,
  id: number,
  private: boolean,
  /**
   * The name of the node that hosts it.
   */
  node: string | null,
  name: string,
  variant: string,
  title: string,
  map: string,
  seats: number,
  people: Array<string>,
  /**
   * Whether only the server runs it, so that it has no join address.
   */
  secret: boolean,
};

/**
 * The waiting room and the open rooms, which are the same for everyone.
 */
export type WaitingRoom = {
  /**
   * A limited number of those who are present, beginning with those in the queue.
   */
  people: Array<Presence>,
  /**
   * How many are present in all.
   */
  present: number,
  rooms: Array<OpenRoom>,
};

/**
 * Something that a person likes or dislikes in a game.
 *
 * It reads and prints as text: `FFA +4`, `player count >= 8 +10`, `map = tabula -2` or
 * `mod = ca required`.
 */
export type Wish = {
  /**
   * The name of one of the scoring script's attributes, in any case and spacing.
   */
  attribute: string,
  /**
   * How the game's number must relate to [`number`](Self::number). Without one, they must be
   * equal.
   */
  comparison?: Comparison | null,
  /**
   * For an attribute that is compared with a number.
   */
  number?: number | null,
  /**
   * For an attribute that names a map or a mod.
   */
  name?: string | null,
  /**
   * The points that a game earns by granting it, from -10 to 10.
   */
  weight: number,
  /**
   * Makes it a filter as well.
   */
  need?: Need | null,
};
