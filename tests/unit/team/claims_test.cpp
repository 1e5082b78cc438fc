#include "team/claims.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <vector>

namespace slipway::team {
namespace {

using Decision = Claims::Decision;

constexpr WorkId kWork = 0xfedc'ba98'7654'3210;

// The bulletin passes through its text, as between hosts.
void tell(const Claims& writer, unsigned number, Claims& reader) {
  reader.observe(number, Bulletin::decode(writer.own_bulletin().encode()).value());
}

TEST(Claims, OfTwoJobsThatSeeEachOtherTheLowerNumberWins) {
  Claims first(1, "a");
  Claims second(2, "b");
  first.want(kWork);
  second.want(kWork);
  tell(first, 1, second);
  tell(second, 2, first);

  EXPECT_EQ(first.decide(kWork, Patience::Short), Decision::Undecided);
  EXPECT_EQ(second.decide(kWork, Patience::Short), Decision::Refused);
  tell(second, 2, first);
  EXPECT_EQ(first.decide(kWork, Patience::Short), Decision::Granted);
}

// Each job posts, reads one bulletin at a time, and decides. The seed chooses the order of those moves.
TEST(Claims, ExactlyOneJobGetsTheWorkInAnyOrderOfMoves) {
  constexpr unsigned kJobs = 4;
  for (unsigned seed = 0; seed < 500; ++seed) {
    std::mt19937 random(seed);
    std::vector<Claims> jobs;
    for (unsigned number = 1; number <= kJobs; ++number) jobs.emplace_back(number, "node").want(kWork);
    std::vector<Bulletin> board(kJobs);
    std::vector<unsigned> moves(kJobs, 0);
    std::vector<Decision> decisions(kJobs, Decision::Undecided);

    while (std::ranges::count(decisions, Decision::Undecided) > 0) {
      const unsigned job = random() % kJobs;
      const unsigned move = moves[job]++ % (kJobs + 2);
      if (move == 0) {
        board[job] = jobs[job].own_bulletin();
      } else if (move <= kJobs && move != job + 1) {
        jobs[job].observe(move, board[move - 1]);
      } else if (move > kJobs && decisions[job] == Decision::Undecided) {
        decisions[job] = jobs[job].decide(kWork, Patience::Short);
      }
    }
    ASSERT_EQ(std::ranges::count(decisions, Decision::Granted), 1) << "seed " << seed;
  }
}

TEST(Claims, AClaimLastsWhileItsJobBeatsAndThenExpires) {
  Claims holder(1, "a");
  Claims reader(2, "b");
  holder.hold(kWork);
  const auto pass_time = [&](Patience patience, bool is_holder_alive) {
    for (unsigned i = 0; i < static_cast<unsigned>(patience); ++i) {
      if (is_holder_alive) holder.beat();
      reader.beat();
      tell(holder, 1, reader);
    }
  };

  pass_time(Patience::Long, /*is_holder_alive=*/true);
  EXPECT_TRUE(reader.is_taken(kWork, Patience::Short));
  pass_time(Patience::Short, /*is_holder_alive=*/false);
  EXPECT_FALSE(reader.is_taken(kWork, Patience::Short));
  EXPECT_TRUE(reader.is_taken(kWork, Patience::Long));
  pass_time(Patience::Long, /*is_holder_alive=*/false);
  EXPECT_FALSE(reader.is_taken(kWork, Patience::Long));
}

TEST(Claims, AFailureCountsUntilItsJobIsStartedAgain) {
  Claims failed(1, "a");
  failed.release(kWork, Ending::Failed);
  failed.leave();

  Claims late(2, "b");
  tell(failed, 1, late);
  EXPECT_TRUE(late.has_failed(kWork));
  tell(Claims(1, "a"), 1, late);
  EXPECT_FALSE(late.has_failed(kWork));
}

TEST(Claims, AJobThatIsStartedAgainLosesItsClaimsAndKeepsItsShare) {
  Claims killed(1, "a");
  killed.hold(kWork);
  killed.set_share(kWork, {.compiles = 5});
  Claims reader(2, "b");
  tell(killed, 1, reader);
  tell(Claims(1, "c"), 1, reader);

  EXPECT_FALSE(reader.is_taken(kWork, Patience::Long));
  ASSERT_EQ(reader.shares_of(kWork).size(), 1U);
  EXPECT_EQ(reader.shares_of(kWork).front().second.compiles, 5U);
}

TEST(Bulletin, ADamagedTextIsNoBulletin) {
  for (const char* text : {"", "{", "[]", R"({"run":1})"}) EXPECT_FALSE(Bulletin::decode(text)) << text;
}

}  // namespace
}  // namespace slipway::team
