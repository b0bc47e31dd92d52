// Runs one job of everything.py through the C++ header. It prints its seconds, and the longest that a
// cancellation could have waited. See driver.rs for the usage.

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <map>

#include <hapweave.hpp>

using namespace hapweave;
using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

static Params::Setting setting(const std::string &key, const std::string &json) {
    if (json.front() == '"') return {key, json.substr(1, json.size() - 2)};
    if (json == "true") return {key, true};
    return {key, std::stod(json)};
}

static Result run(const std::string &job, const Items &of_model, const Items &items, const Params &params,
                  const Context &context) {
    const std::map<std::string, decltype(&call)> plain{
        {"call", call},   {"multifilter", multifilter}, {"concordance", concordance},
        {"power", power}, {"score", score},             {"simulate-intensities", simulate_intensities},
    };
    const std::map<std::string, decltype(&Model::tag)> on_model{
        {"compare", &Model::compare}, {"likelihood", &Model::likelihood}, {"sample", &Model::sample},
        {"tag", &Model::tag},         {"evaluate", &Model::evaluate},     {"predict", &Model::predict},
        {"regions", &Model::regions}, {"seams", &Model::seams},
    };
    if (job == "fit") return Model::open(of_model, params, context).save(items, {}, context);
    if (of_model.empty()) return plain.at(job)(items, params, context);
    return (Model::open(of_model, {}, context).*on_model.at(job))(items, params, context);
}

int main(int argc, char **argv) try {
    const Clock::time_point start = Clock::now();
    const std::vector<std::string> arguments(argv + 1, argv + argc);
    Items of_model, items;
    Params params;
    for (std::size_t index = 2; index < arguments.size(); index++) {
        const std::size_t sign = arguments[index].find('=');
        const std::string name = arguments[index].substr(0, sign), value = arguments[index].substr(sign + 1);
        if (name.back() == ':') {
            params.set(setting(name.substr(0, name.size() - 1), value));
        } else {
            (name == "panel" || name == "map" ? of_model : items).emplace_back(name, value);
        }
    }
    Clock::time_point polled = start;
    Seconds longest_wait{};
    Context context;
    context.threads = std::stoul(arguments.at(0));
    context.cancelled = [&] {
        const Clock::time_point before = std::exchange(polled, Clock::now());
        longest_wait = std::max<Seconds>(longest_wait, polled - before);
        return false;
    };
    {
        const Result result = run(arguments.at(1), of_model, items, params, context);
        context.cancelled();
    }
    std::printf("%f %f\n", Seconds(Clock::now() - start).count(), longest_wait.count());
} catch (const std::exception &error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
