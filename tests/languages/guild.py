"""Does what guild.rs does."""

from retick import (
    Choice,
    Ending,
    Entrant,
    Game,
    LineUp,
    Parameter,
    PlayerOption,
    Remember,
    Rules,
    Secret,
    Update,
    Verdict,
    World,
    physics,
    view,
)

LACK = Parameter("lack", "a healer", "What a group is told it lacks")
MOTTO = view.Asset("motto.txt")


def divide(teams: list[int], entrants: list[Entrant]) -> list[int] | str:
    division, healers = [], 0
    for profile, team in entrants:
        is_healer = profile.option("role") == "healer"
        division.append(healers if is_healer else team)
        healers += is_healer
    return division if healers == len(teams) else f"each team of {teams[0]} needs {LACK.get()}"


def game() -> Game:
    return Game(
        mod_name="guild",
        title="Guild",
        about="Keep a secret.",
        maps=["hill"],
        line_ups=[LineUp("teams", [2, 2])],
        options=[
            PlayerOption("role", "Role", ["fighter", "healer"], ["fighter"]),
            PlayerOption("deck", "Deck", ["imp", "ogre"], ["imp", "ogre"], copies=2),
        ],
        divide=divide,
    )


def enter(world: World) -> None:
    for seat in (0, 1):
        profile = world.profile(seat)
        picks = f"{profile.option('role')} [{profile.option('missing')}] {'+'.join(profile.picks('deck'))}"
        print(picks, profile.tally("wins"), int(profile.rating or -1), profile.party or -1)
    secret = world.get(world.spawn(Secret(seats={40, 1})), Secret)
    assert secret
    print(len(secret.seats), max(secret.seats))
    world.spawn(Secret(teams={1}), physics.Collider(sensor=True))
    world.emit(view.Notice("before"))
    world.emit_secretly(view.Notice("psst"), Secret(seats={2}))
    world.emit(view.Notice("after"))


def hear(world: World) -> None:
    for choice in world.applied(Choice):
        print(choice.seat, choice.index, choice.text, world.read_file(MOTTO).decode())
    for verdict in world.applied(Verdict):
        if verdict.ending is Ending.WON:
            world.emit(Remember(verdict.person, "wins", Update.ADD, 1))
        world.emit(Remember(verdict.person, "best", Update.RAISE, 7))


def rules(rules: Rules) -> None:
    rules.parameter(LACK).assets(MOTTO)
    rules.system("enter", enter, stage="setup", spawns=[Secret, physics.Collider])
    rules.system("hear", hear, stage="react", observes=[Choice, Verdict])
