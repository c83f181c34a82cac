// Does what guild.rs does.

#include <retick.h>
#include <retick/physics.h>
#include <retick/testing.h>
#include <stdio.h>
#include <string.h>

static rt_parameter LACK = {"lack", "What a group is told it lacks", RT_TEXT("a healer")};

static const char *divide(rt_team_sizes teams, rt_entrants entrants) {
  static char lack[100];
  uint32_t healers = 0;
  RT_EACH(entrant, entrants) {
    if (!strcmp(rt_option(&entrant->profile, "role"), "healer")) entrant->team = healers++;
  }
  snprintf(lack, sizeof lack, "each team of %u needs %s", teams.items[0], rt_text(&LACK));
  return healers == teams.count ? NULL : lack;
}

const char *game(rt_game *game) {
  game->mod_name = "guild", game->title = "Guild", game->about = "Keep a secret.";
  game->maps[0] = "hill";
  game->divide = divide;
  rt_add_line_up(RT_TEAMS, 2, 2);
  rt_add_option("role", "Role", {"fighter", "healer"}, {"fighter"});
  rt_add_option("deck", "Deck", {"imp", "ogre"}, {"imp", "ogre"}, .copies = 2);
  return NULL;
}

static void enter(const rt_query *) {
  for (rt_seat seat = 0; seat < 2; seat++) {
    const rt_profile *profile = rt_get_profile(seat);
    char deck[80] = "";
    RT_EACH(pick, rt_picks(profile, "deck")) strcat(strcat(deck, *deck ? "+" : ""), pick->name);
    int rating = profile->has_rating ? profile->rating : -1, party = profile->has_party ? (int)profile->party : -1;
    rt_log_info("%s [%s] %s %lld %d %d", rt_option(profile, "role"), rt_option(profile, "missing"), deck,
                rt_tally(profile, "wins"), rating, party);
  }
  rt_entity card = rt_spawn(), sensor = rt_spawn();
  rt_set(card, Secret, .seats = RT_BIT(40) | RT_BIT(1));
  uint64_t seats = rt_get(card, Secret)->seats;
  rt_log_info("%d %d", __builtin_popcountll(seats), 63 - __builtin_clzll(seats));
  rt_store(sensor, Secret, &RT_TO_TEAM(1));
  rt_set(sensor, Collider, .sensor = true);
  rt_emit(Notice, .text = "before");
  rt_emit_secretly(RT_TO_SEAT(2), Notice, .text = "psst");
  rt_emit(Notice, .text = "after");
}

static void hear(const rt_query *) {
  RT_EACH(choice, rt_applied(Choice)) {
    rt_log_info("%u %u %.64s %s", choice->seat, choice->index, choice->text, rt_read_file("motto.txt").items);
  }
  RT_EACH(verdict, rt_applied(Verdict)) {
    if (verdict->ending == RT_WON) rt_emit(Remember, verdict->person, "wins", RT_ADD, 1);
    rt_emit(Remember, verdict->person, "best", RT_RAISE, 7);
  }
}

void rules(void) {
  rt_add_parameter(&LACK), rt_add_asset("motto.txt");
  rt_add_system("enter", enter, .stage = RT_SETUP, .spawns = RT_OF(Secret, Collider));
  rt_add_system("hear", hear, .stage = RT_REACT, .observes = RT_OF(Choice, Verdict));
}

RT_TEST(a_test_sets_picks_and_tallies) {
  rt_test_pick(1, "deck", "ogre", "imp");
  rt_test_tally(1, "wins", -5000000000);
  rt_test_post(Choice, .seat = 1, .index = 2, .text = "hi");
  rt_test_step();
  RT_CHECK(!strcmp(rt_test_log().items[1].text, " [] ogre+imp -5000000000 -1 -1"));
  RT_CHECK(!strcmp(rt_test_log().items[3].text, "1 2 hi Onward"));
}
