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

TEST(Settings, SchemeTakesTheWordsOfUcxAndCopyOnlyItsOwn) {
    const auto scheme = [](const std::string& word) {
        return load({("WEFT_RNDV_SCHEME=" + word).c_str()}).scheme;
    };
    for (const char* word : {"get_zcopy", "get_ppln", "GET"}) EXPECT_EQ(scheme(word), CopyMethod::receiver);
    for (const char* word : {"put_zcopy", "put_ppln", "put"}) EXPECT_EQ(scheme(word), CopyMethod::sender);
    EXPECT_EQ(scheme("rkey_ptr"), CopyMethod::mapped);
    EXPECT_EQ(scheme("am"), CopyMethod::staged);
    EXPECT_FALSE(scheme("auto"));
    for (const char* word : {"", "both", "get,put"})
        EXPECT_TRUE(contains(error_of([&] { scheme(word); }), "auto, get_zcopy, put_zcopy, rkey_ptr or am"));
    EXPECT_TRUE(contains(error_of([] { load({"WEFT_RNDV_COPY=mapped"}); }), "WEFT_RNDV_COPY cannot be"));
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

TEST(Settings, TimesPortsAndRailsTakeTheirSyntax) {
    using namespace std::chrono_literals;
    EXPECT_EQ(load({"WEFT_KEEPALIVE_TIME=2"}).keepalive_time, 2s);
    EXPECT_EQ(load({"WEFT_KEEPALIVE_TIME=2.5 S"}).keepalive_time, 2500ms);
    EXPECT_EQ(load({"WEFT_KEEPALIVE_TIME=2000ms"}).keepalive_time, 2s);
    EXPECT_EQ(load({"WEFT_KEEPALIVE_TIME=600m"}).keepalive_time, 10h);
    EXPECT_EQ(load({"WEFT_TCP_LINGER=0"}).tcp_linger, 0s);
    const auto ports = [](const char* setting) {
        const PortRange range = load({setting}).tcp_ports;
        return std::pair<int, int>(range.first, range.last);
    };
    EXPECT_EQ(ports("WEFT_TCP_PORT_RANGE=0"), std::pair(0, 0));
    EXPECT_EQ(ports("WEFT_TCP_PORT_RANGE=5000"), std::pair(5000, 5000));
    EXPECT_EQ(ports("WEFT_TCP_PORT_RANGE=5000 - 65535"), std::pair(5000, 65535));
    EXPECT_EQ(load({"WEFT_MAX_RNDV_RAILS=1"}).most_rails, 1);
    EXPECT_EQ(load({"WEFT_MULTI_LANE_MAX_RATIO=1.5"}).rail_ratio, 1.5);
    EXPECT_TRUE(load({"WEFT_PROTO_INFO=Yes"}).print_protocols);
    const NameFilter devices = load({"WEFT_NET_DEVICES=^eth0, mlx5_0:1"}).network_devices;
    EXPECT_TRUE(devices.excludes && devices.names == Strings({"eth0", "mlx5_0:1"}));
}

TEST(Settings, ThoseOfRdmaTakeTheirSyntax) {
    EXPECT_EQ(load({"WEFT_IB_GID_INDEX=Auto"}).gid_index, std::nullopt);
    EXPECT_EQ(load({"WEFT_IB_GID_INDEX=3"}).gid_index, 3);
    EXPECT_EQ(load({"WEFT_IB_PKEY=0X80aB"}).partition_key, 0x80ab);
    EXPECT_EQ(load({"WEFT_IB_MTU=2K"}).most_mtu, 2048);
    EXPECT_EQ(load({"WEFT_RC_RING=n"}).polled_rings, false);
    EXPECT_EQ(load({"WEFT_RCACHE_MAX_SIZE=0"}).pin_cache_size, 0);
}

TEST(Settings, BadTimesPortsAndRailsAreErrors) {
    const std::initializer_list<std::pair<std::string, Strings>> cases{
        {"WEFT_KEEPALIVE_TIME", {"", "1s", "601m", "5h", "s", "nan", "inf", "-3"}},
        {"WEFT_TCP_LINGER", {"-1", "1e400", "1 s s"}},
        {"WEFT_TCP_PORT_RANGE", {"", "65536", "9-8", "0-9", "9-", "-9", "1-65536", "1-2-3", "1,2"}},
        {"WEFT_MAX_RNDV_RAILS", {"0", "5", "1.5", "two"}},
        {"WEFT_MULTI_LANE_MAX_RATIO", {"0.9", "1001", "nan"}},
        {"WEFT_NET_DEVICES", {"", "^", "eth0,,eth1"}},
        {"WEFT_IB_GID_INDEX", {"", "256", "-1"}},
        {"WEFT_IB_PKEY", {"", "0", "5", "0x", "0x8000", "0x10000", "0x1g"}},
        {"WEFT_IB_SL", {"16"}},
        {"WEFT_IB_MTU", {"128", "1500", "8k"}},
        {"WEFT_RC_MAX_PEERS", {"0"}},
        {"WEFT_PROTO_INFO", {"", "maybe"}}};
    for (const auto& [name, values] : cases) {
        const std::string prefix = name + "=";
        for (const std::string& value : values) {
            EXPECT_TRUE(contains(error_of([&] { load({(prefix + value).c_str()}); }), name + " cannot be"))
                << prefix << value;
        }
    }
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
        for (const auto* each : transport::allowed(transport::table().first(3),
                                                   load({("WEFT_TLS=" + value).c_str()}).transports)) {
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
