// The jobs of interfaces.rs through the C API, by way of the C++ header.
//
// Usage: interfaces DATA JOB, which prints the least CPU seconds of a run; or DATA cancel PANEL TARGETS.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <ctime>
#include <map>

#include <hapweave.hpp>

using namespace hapweave;
using Job = std::function<void(const Context &)>;
using Clock = std::chrono::steady_clock;

static double least_seconds(const std::function<void()> &job, int calls = 1) {
    double least = 1e9;
    for (int run = 0; run < 3; run++) {
        const std::clock_t start = std::clock();
        for (int call = 0; call < calls; call++) job();
        least = std::min(least, static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC / calls);
    }
    return least;
}

/// The longest that a cancellation could wait: between two polls, or after the last. Stops after 6 s.
static double longest_wait(const Job &job) {
    const Clock::time_point start = Clock::now();
    Clock::time_point last = start;
    Clock::duration longest{};
    Context context;
    context.cancelled = [&] {
        const Clock::time_point now = Clock::now();
        if (now - start > std::chrono::seconds(6)) return true;
        longest = std::max(longest, now - std::exchange(last, now));
        return false;
    };
    try {
        job(context);
    } catch (const Error &error) {
        if (error.status() != HPW_ERROR_CANCELLED) throw;
    }
    return std::chrono::duration<double>(std::max(longest, Clock::now() - last)).count();
}

static void cancellation(const std::string &data, const char *panel, const char *targets) {
    const Model model = Model::fit({{"panel", panel}});
    const Result arrays = simulate_intensities({}, {{"markers", 20000}, {"samples", 2000}});
    const Item intensities{"intensities", Intensities{{arrays.matrix<float>("a"), arrays.matrix<float>("b")}}};
    const Item cds{"cds", data + "/coding/chr22/cds.fasta.gz"}, observed{"observed", data + "/coding/chr22/observed.tsv"};
    std::map<std::string, Job> jobs{
        {"predict", [&](auto &own) { model.predict({{"targets", targets}}, {}, own); }},
        {"compare", [&](auto &own) { model.compare({}, {}, own); }},
        {"evaluate", [&](auto &own) { model.evaluate({}, {{"count", 200}}, own); }},
        {"sample", [&](auto &own) { model.sample({}, {{"count", 1000}}, own); }},
        {"score", [&](auto &own) { score({cds, observed, {"peptides", memory}, {"fit", memory}}, {}, own); }},
    };
    const Result listed = methods();
    const Table table = listed.table("methods");
    for (std::size_t row = 0; row < table.rows(); row++) {
        const std::string kind = table.column<const char *>("kind")[row], name = table.column<const char *>("name")[row];
        if (kind == "model") {
            jobs["fit " + name] = [=](auto &own) { Model::fit({{"panel", panel}}, {{"model", name}}, own); };
        } else if (kind == "selector" && name != "exhaustive") {
            jobs["tag " + name] = [=](auto &own) { model.tag({}, {{"method", name}, {"count", 200}}, own); };
        } else if (kind == "caller") {
            jobs["call " + name] = [=](auto &own) { call({intensities}, {{"caller", name}}, own); };
        }
    }
    for (const auto &[name, job] : jobs) {
        std::printf("%s\t%.3f\n", name.c_str(), longest_wait(job));
        std::fflush(stdout);
    }
}

int main(int argc, char **argv) {
    const std::string data = argv[1], job = argv[2], chr20 = data + "/haplotypes/1kg_chr20/";
    if (argc == 5) return cancellation(data, argv[3], argv[4]), 0;
    Context one;
    one.threads = 1;
    const auto fit = [&] { return Model::fit({{"panel", chr20 + "panel.vcf.gz"}, {"map", chr20 + "map"}}, {}, one); };
    double seconds = 0;
    if (job == "fit") {
        seconds = least_seconds(fit);
    } else if (job == "tag") {
        seconds = least_seconds([&, model = fit()] { model.tag({}, {{"count", 100}}, one); });
    } else if (job == "predict") {
        seconds = least_seconds([&, model = fit()] { model.predict({{"targets", chr20 + "typed.vcf.gz"}}, {}, one); });
    } else if (job == "call") {
        const std::string folder = data + "/intensities/hapmap_illumina1m/";
        const Items items{{"intensities", folder + "intensities.tsv.gz"}, {"markers", folder + "markers.tsv"}};
        seconds = least_seconds([&] { call(items, {}, one); });
    } else if (job == "score") {
        seconds = least_seconds([&] { score({{"cds", data + "/coding/chr22/cds.fasta.gz"}}, {}, one); });
    } else {
        const std::vector<const char *> chroms(4, "1");
        const std::int32_t positions[] = {100, 200, 300, 400};
        const std::int8_t alleles[] = {0, 0, 1, 1, 0, 1, 1, 0, 1, 1, 0, 0, 0, 0, 1, 1};
        const auto own = Genotypes::haplotypes(Table().add("chrom", chroms).add("pos", positions), MatrixView(alleles, 4, 4));
        const Items targets{{"targets", own}};
        seconds = least_seconds([&, model = Model::fit({{"panel", own}})] { model.likelihood(targets); }, 2000);
    }
    std::printf("%g\n", seconds);
}
