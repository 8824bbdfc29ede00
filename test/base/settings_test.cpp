// Settings: their sources, their syntax and their errors; and the log that they set up.
#include "base/settings.h"

#include "base/log.h"
#include "support/node.h"
#include "support/temporary_file.h"

namespace weft::test {
namespace {

Settings load(std::vector<const char*> environment, std::vector<const char*> overrides = {}) {
    environment.push_back(nullptr);
    overrides.push_back(nullptr);
    return load_settings(environment.data(), overrides.data());
}

Settings load_file(const std::string& text) {
    const TemporaryFile file(text);
    return load({("WEFT_CONFIG_FILE=" + file.path).c_str()});
}

std::string error_of(const std::function<void()>& call) {
    try {
        call();
    } catch (const Error& error) {
        EXPECT_EQ(error.status(), WEFT_ERR_SETTING);
        return error.what();
    }
    return "no error";
}

TEST(Settings, EveryDefaultIsValid) {
    Settings settings;
    for (const SettingDefinition& each : setting_table())
        EXPECT_TRUE(each.parse(each.default_value, settings)) << each.name;
    EXPECT_EQ(settings.unexpected_budget, 256 * MiB);
}

TEST(Settings, CallerBeatsEnvironmentBeatsSiteFile) {
    const TemporaryFile file("WEFT_RNDV_THRESH=1\nWEFT_UNEXPECTED_BUDGET=1\nWEFT_SHM_POOL_SIZE=1\n");
    const Settings settings = load({("WEFT_CONFIG_FILE=" + file.path).c_str(), "PATH=/bin",
                                    "WEFT_UNEXPECTED_BUDGET=2", "WEFT_SHM_POOL_SIZE=2"},
                                   {"WEFT_SHM_POOL_SIZE=3"});
    EXPECT_EQ(std::tuple(*settings.rendezvous_threshold, settings.unexpected_budget, settings.shm_pool_size),
              std::tuple(1, 2, 3));
    EXPECT_TRUE(settings.warnings.empty());
}

TEST(Settings, SiteFileMeansTheSameHoweverItWasSaved) {
    for (const char* text :
         {"WEFT_RNDV_THRESH=65536", "\xEF\xBB\xBFWEFT_RNDV_THRESH=64k\r\n",
          "\n# note\n  WEFT_RNDV_THRESH = 64 KB  \n\n", "WEFT_RNDV_THRESH=\"64K\" # note\n",
          "weft_rndv_thresh='64KiB'\n", "RNDV_THRESH=64k\t# note\n"}) {
        const Settings settings = load_file(text);
        EXPECT_EQ(settings.rendezvous_threshold, 64 * KiB) << text;
        EXPECT_TRUE(settings.warnings.empty()) << text;
    }
}

TEST(Settings, BadLineNamesItsFileAndNumber) {
    for (const char* line : {"nonsense", "=1", "WEFT_TLS=\"shm", "WEFT_TLS='a'b", "WEFT_RNDV_THRESH=much",
                             "export WEFT_TLS=shm", "# note\rWEFT_TLS=shm\r"}) {
        const std::string error = error_of([&] { load_file(std::string("# note\n") + line); });
        EXPECT_TRUE(contains(error, "test-") && contains(error, ":2: ")) << line << ": " << error;
    }
}

TEST(Settings, BadValueIsAnErrorThatNamesTheValidOnes) {
    for (const char* value : {"", "-1", "1.5k", "1x", "1kk", "k", "99999999999t", "99999999999999999999"}) {
        const std::string error =
            error_of([&] { load({(std::string("WEFT_RNDV_THRESH=") + value).c_str()}); });
        EXPECT_TRUE(contains(error, "WEFT_RNDV_THRESH cannot be") && contains(error, "a size such as 64k"))
            << value;
    }
    EXPECT_TRUE(contains(error_of([] { load({"WEFT_RNDV_COPY=fast"}); }), "auto, receiver, both or staged"));
    EXPECT_TRUE(contains(error_of([] { load({"WEFT_SHM_POOL_SIZE=2g"}); }), "0 to 1g"));
    EXPECT_TRUE(
        contains(error_of([] { load({"WEFT_CONFIG_FILE=/no/such/file"}); }), "cannot read /no/such/file"));
    EXPECT_TRUE(contains(error_of([] { load({"WEFT_CONFIG_FILE=/"}); }), "cannot read /"));
}

TEST(Settings, MisspeltNameGetsOneWarningWithTheNearestRightOne) {
    const TemporaryFile file;
    const Log log(load({"WEFT_RNDV_TRESH=1"}, {("WEFT_LOG_FILE=" + file.path).c_str()}));
    EXPECT_EQ(std::ranges::count(text_of(file.path), '\n'), 1);
    EXPECT_TRUE(contains(text_of(file.path),
                         "WEFT_RNDV_TRESH is no setting, and is ignored; did you mean WEFT_RNDV_THRESH?"));
}

TEST(Settings, TransportsAreChosenByNameAliasOrExclusion) {
    const auto names = [](const std::string& value) {
        std::string joined;
        for (const auto* each :
             transport::allowed(transport::table(), load({("WEFT_TLS=" + value).c_str()}).transports)) {
            joined += std::string(each->name) + " ";
        }
        return joined;
    };
    EXPECT_EQ(names("all"), "self shm tcp ");
    EXPECT_EQ(names("SM, self"), "self shm ");
    EXPECT_EQ(names("^shm"), "self tcp ");
    EXPECT_TRUE(contains(error_of([&] { names("shmm"); }),
                         "\"shmm\", which is no transport; choose from all, self, shm"));
    EXPECT_TRUE(contains(error_of([&] { names("^all"); }), "leaves no transport"));
}

TEST(Log, FileNameTakesTheProcessIdAndLevelsFilter) {
    const TemporaryFile base;
    const std::string path = base.path + "." + std::to_string(getpid());
    const Log log(load({("WEFT_LOG_FILE=" + base.path + ".%p").c_str(), "WEFT_LOG_LEVEL=Info"}));
    log.write(LogLevel::info, "shown %d", 1);
    log.write(LogLevel::debug, "hidden");
    EXPECT_TRUE(text_of(path).ends_with(" info: shown 1\n"));
    unlink(path.c_str());
    EXPECT_TRUE(contains(error_of([] { Log(load({"WEFT_LOG_FILE=/no/such/folder/log"})); }),
                         "correct WEFT_LOG_FILE"));
}

}  // namespace
}  // namespace weft::test
