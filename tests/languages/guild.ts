// Does what guild.rs does.

import { Choice, Parameter, Remember, Secret, Verdict, physics, view } from "retick";
import type { Entrant, Game, Rules, World } from "retick";

const LACK = Parameter.text("lack", "a healer", "What a group is told it lacks");
const MOTTO = new view.Asset("motto.txt");

function divide(teams: number[], entrants: Entrant[]): number[] | string {
  let healers = 0;
  const division = entrants.map(({ profile, team }) => (profile.option("role") === "healer" ? healers++ : team));
  return healers === teams.length ? division : `each team of ${teams[0]} needs ${LACK.get()}`;
}

export function game(): Game {
  return {
    modName: "guild",
    title: "Guild",
    about: "Keep a secret.",
    maps: ["hill"],
    lineUps: [{ mode: "teams", teams: [2, 2] }],
    options: [
      { name: "role", label: "Role", choices: ["fighter", "healer"], default: ["fighter"] },
      { name: "deck", label: "Deck", choices: ["imp", "ogre"], default: ["imp", "ogre"], copies: 2 },
    ],
    divide,
  };
}

function enter(world: World) {
  for (const seat of [0, 1]) {
    const profile = world.profile(seat);
    const picks = `${profile.option("role")} [${profile.option("missing")}] ${profile.picks("deck").join("+")}`;
    console.log(picks, profile.tally("wins"), profile.rating ?? -1, profile.party ?? -1);
  }
  const card = world.spawn([Secret, { seats: [40, 1] }]);
  const { seats } = world.get(card, Secret)!;
  console.log(seats.length, seats[seats.length - 1]);
  world.spawn([Secret, { teams: [1] }], [physics.Collider, { sensor: true }]);
  world.emit(view.Notice, { text: "before" });
  world.emitSecretly(view.Notice, { text: "psst" }, { seats: [2] });
  world.emit(view.Notice, { text: "after" });
}

function hear(world: World) {
  for (const { seat, index, text } of world.applied(Choice)) {
    console.log(seat, index, text, new TextDecoder().decode(world.readFile(MOTTO)));
  }
  for (const { person, ending } of world.applied(Verdict)) {
    if (ending === "won") world.emit(Remember, { person, name: "wins", update: "add", amount: 1 });
    world.emit(Remember, { person, name: "best", update: "raise", amount: 7 });
  }
}

export function rules(rules: Rules) {
  rules.parameter(LACK).assets(MOTTO);
  rules.system("enter", { stage: "setup", spawns: [Secret, physics.Collider] }, enter);
  rules.system("hear", { stage: "react", observes: [Choice, Verdict] }, hear);
}
