#include "runtime/base/disk_cache.hpp"

#include <gtest/gtest.h>
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <thread>

#include "tests/support/temporary_folder.hpp"

namespace lambdajit::test {
namespace {

namespace fs = std::filesystem;

class DiskCacheTest : public ::testing::Test {
 protected:
  std::vector<std::string> entries() const {
    std::vector<std::string> paths = files_in(cache.folder);
    std::erase_if(paths, [](const std::string& path) { return path.find("-lambdajit-") == path.npos; });
    return paths;
  }

  const TemporaryFolder root;
  DiskCache cache{root / "made/on/demand", 1 << 20};
  const std::string key = cache_key({"key"});
  const std::string contents{"code\0with a zero", 16};
};

TEST_F(DiskCacheTest, GivesBackWhatWasStored) {
  EXPECT_EQ(cache.load(key), std::nullopt);
  cache.store(key, contents);
  EXPECT_EQ(cache.load(key), contents);
  EXPECT_EQ(cache.load(cache_key({"another"})), std::nullopt);
}

TEST_F(DiskCacheTest, PartsOfAKeyDoNotRunTogether) {
  EXPECT_NE(cache_key({"ab", "c"}), cache_key({"a", "bc"}));
}

TEST_F(DiskCacheTest, OnlyItsOwnerCanReadIt) {
  cache.store(key, contents);
  for (const std::string& path : {cache.folder, entries().at(0)}) {
    EXPECT_EQ(fs::status(path).permissions() & ~fs::perms::owner_all, fs::perms::none) << path;
  }
}

TEST_F(DiskCacheTest, ADamagedEntryIsAMissUntilItIsStoredAgain) {
  cache.store(key, contents);
  const std::string path = entries().at(0);
  const std::string whole = read_file(path);
  for (std::size_t at = 0; at < whole.size(); ++at) {
    std::string corrupt = whole;
    corrupt[at] ^= 1;
    for (const std::string& damaged : {corrupt, whole.substr(0, at), whole + "x"}) {
      write_file(path, damaged);
      EXPECT_EQ(cache.load(key), std::nullopt) << at;
    }
  }
  cache.store(key, contents);
  EXPECT_EQ(cache.load(key), contents);
}

TEST_F(DiskCacheTest, AnEntryUnderAnotherNameIsAMiss) {
  cache.store(key, contents);
  const std::string other = cache_key({"another"});
  std::string path = entries().at(0);
  fs::copy_file(entries().at(0), path.replace(path.find(key), key.size(), other));
  EXPECT_EQ(cache.load(other), std::nullopt);
}

TEST_F(DiskCacheTest, AFolderThatOthersCanWriteIsNotUsed) {
  cache.store(key, contents);
  for (const fs::perms intruder : {fs::perms::group_write, fs::perms::others_write}) {
    fs::permissions(cache.folder, fs::perms::owner_all | intruder);
    EXPECT_EQ(cache.load(key), std::nullopt);
    cache.store(cache_key({"another"}), contents);
    EXPECT_EQ(entries().size(), 1U);
  }
}

TEST_F(DiskCacheTest, AFolderThatCannotBeMadeCostsOnlyTheEntry) {
  write_file(root / "made", "a file in the way");
  cache.store(key, contents);
  EXPECT_EQ(cache.load(key), std::nullopt);
}

TEST_F(DiskCacheTest, AReadOnlyFolderStillServes) {
  cache.store(key, contents);
  fs::permissions(cache.folder, fs::perms::owner_read | fs::perms::owner_exec);
  const bool is_writable = access(cache.folder.c_str(), W_OK) == 0;  // As it is for root.
  cache.store(cache_key({"another"}), contents);
  EXPECT_EQ(cache.load(key), contents);
  EXPECT_EQ(entries().size(), is_writable ? 2U : 1U);
  fs::permissions(cache.folder, fs::perms::owner_all);
}

TEST_F(DiskCacheTest, AFullDiskLeavesNothingBehind) {
  const auto store_with_no_room = [&] {
    const rlimit few_bytes{8, 8};
    std::signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &few_bytes);
    cache.store(key, contents);
    _exit(0);
  };
  EXPECT_EXIT(store_with_no_room(), ::testing::ExitedWithCode(0), "");
  EXPECT_TRUE(fs::exists(cache.folder));
  EXPECT_TRUE(entries().empty());
}

TEST_F(DiskCacheTest, StaysWithinItsLimitAndSparesOtherFiles) {
  cache.size_limit = 5000;
  cache.store(key, contents);
  write_file(cache.folder + "/notes", std::string(9000, 'n'));
  for (int k = 0; k < 20; ++k) cache.store(cache_key({std::to_string(k)}), std::string(1000, 'x'));
  std::uintmax_t size = 0;
  for (const std::string& path : entries()) size += fs::file_size(path);
  EXPECT_LE(size, 5000U);
  EXPECT_GE(size, 3000U);
  EXPECT_TRUE(fs::exists(cache.folder + "/notes"));
}

TEST_F(DiskCacheTest, EntriesTooSmallToPruneEachTimeStayWithinTheLimitToo) {
  cache.size_limit = 50'000;
  for (int k = 0; k < 1200; ++k) cache.store(cache_key({std::to_string(k)}), std::string(80, 'x'));
  EXPECT_LE(entries().size(), 500U);
  EXPECT_GE(entries().size(), 450U);
}

TEST_F(DiskCacheTest, AnEntryThatOthersCanWriteIsAMiss) {
  cache.store(key, contents);
  fs::permissions(entries().at(0), fs::perms::others_write, fs::perm_options::add);
  EXPECT_EQ(cache.load(key), std::nullopt);
}

TEST_F(DiskCacheTest, AnEntryOverTheLimitEvictsNothing) {
  cache.size_limit = 5000;
  cache.store(key, contents);
  cache.store(cache_key({"huge"}), std::string(6000, 'x'));
  EXPECT_EQ(cache.load(key), contents);
  EXPECT_EQ(entries().size(), 1U);
}

TEST_F(DiskCacheTest, SizeZeroTurnsItOff) {
  const DiskCache off{cache.folder, 0};
  off.store(key, contents);
  EXPECT_FALSE(fs::exists(cache.folder));
  cache.store(key, contents);
  EXPECT_EQ(off.load(key), std::nullopt);
}

TEST_F(DiskCacheTest, AReaderNeverSeesHalfAnEntry) {
  const std::string one(50'000, '1');
  const std::string two(70'000, '2');
  cache.store(key, one);
  const std::jthread writer([&] {
    for (int k = 0; k < 50; ++k) cache.store(key, k % 2 == 0 ? two : one);
  });
  for (int k = 0; k < 200; ++k) {
    const std::optional<std::string> found = cache.load(key);
    ASSERT_TRUE(found == one || found == two);
  }
}

}  // namespace
}  // namespace lambdajit::test
