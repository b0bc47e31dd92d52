// What the C++ header adds to the C API: ownership, exceptions, callbacks, views and parameters.
//
// Usage: wrapper GOLDMAN_YANG
#include <array>
#include <cstdlib>
#include <iostream>

#include "hapweave.hpp"

using namespace hapweave;

#define HOLDS(...) holds(__VA_ARGS__, __LINE__)

static void holds(bool condition, int line) {
    if (!condition) {
        std::cerr << "line " << line << " does not hold\n";
        std::exit(EXIT_FAILURE);
    }
}

template <class Function> static bool fails(hpw_status status, const char *words, Function function) {
    try {
        function();
    } catch (const Error &error) {
        return error.status() == status && std::string(error.what()).find(words) != std::string::npos;
    }
    return false;
}

static_assert(!std::is_copy_constructible_v<Parts> && std::is_copy_assignable_v<Result>);

struct Own {};

template <class Function> static bool throws_own(Function function) {
    try {
        function();
    } catch (Own) {
        return true;
    }
    return false;
}

static void models() {
    const std::array<const char *, 3> chroms{"1", "1", "1"};
    const std::int32_t positions[] = {100, 200, 300};
    const std::vector<double> alleles{0, 0, 1, 1, 0, 0, 1, 1, 1, 1, 0, 0};
    const std::vector<std::string> names{"a\"b", "c"};
    const auto sites = Table().add("chrom", chroms).add("pos", positions);
    const Item panel{"panel", Genotypes::haplotypes(sites, MatrixView(alleles.data(), 3, 4),
                                                    Table().add("sample", names))};
    const Result saved = Model::fit({panel}, {{"model", "markov"}}).save();
    const Model model = Model::open({{"panel", saved.bytes("model")}});
    const Result described = model.describe({{"sites", memory}});
    HOLDS(described.table("samples").column<const char *>("sample")[0] == names[0]);
    HOLDS(described.has("sites") && !described.has("rates"));
    HOLDS(fails(HPW_ERROR_USAGE, "no table rates", [&] { described.table("rates"); }));
    HOLDS(fails(HPW_ERROR_USAGE, "named pos", [&] { described.table("sites").column<double>("pos"); }));
    HOLDS(fails(HPW_ERROR_USAGE, "length", [&] { Table(sites).add("sample", names); }));
    HOLDS(fails(HPW_ERROR_IO, "absent.vcf", [] { Model::fit({{"panel", "absent.vcf"}}); }));
    HOLDS(fails(HPW_ERROR_USAGE, "a\"\\\n", [&] { model.tag({}, {{"method", "a\"\\\n"}}); }));

    HOLDS(fails(HPW_ERROR_USAGE, "a/b", [&] { model.tag({}, {{"method", std::filesystem::path("a/b")}}); }));
    HOLDS(MatrixView(alleles.data(), 3, 4, 0, 0)(2, 0) == 1);
    HOLDS(Table().add("pos", Span(positions, 2)).rows() == 2);

    const Result drawn = model.sample({}, Params{{"count", 2}, {"mutations", false}}.set({"count", 5U}));
    HOLDS(drawn.matrix<std::int8_t>("haplotypes").transposed().rows() == 5);
    HOLDS(fails(HPW_ERROR_USAGE, "this type", [&] { drawn.matrix<float>("haplotypes"); }));
}

static void callbacks() {
    const Result arrays = simulate_intensities({}, {{"markers", 40}, {"samples", 20}, {"noise", 0.05}});
    const auto a = arrays.matrix<float>("a"), b = arrays.matrix<float>("b");
    const Item whole{"intensities", Intensities{{a, b}}};
    const Result calls = call({whole});

    const auto read = [&](std::size_t first, std::size_t count) {
        return Intensities{{MatrixView(&a(first, 0), count, 20), MatrixView(&b(first, 0), count, 20)}};
    };
    std::size_t rows = 0;
    const auto compare = [&](const Parts &block) {
        const auto own = block.matrix<float>("p_ab");
        for (std::size_t row = 0; row < own.rows(); row++, rows++) {
            HOLDS(own(row, 19) == calls.matrix<float>("p_ab")(rows, 19));
        }
    };
    call({{"intensities", IntensityReader{40, 20, read}}, {"output", Writer{compare}}}, {{"block_markers", 16}});
    HOLDS(rows == 40);

    const auto unreadable = [](std::size_t, std::size_t) -> Intensities { throw Own(); };
    HOLDS(throws_own([&] { call({{"intensities", IntensityReader{40, 20, unreadable}}}); }));
    HOLDS(throws_own([&] { call({whole, {"output", Writer{[](const Parts &) { throw Own(); }}}}); }));
    Context context;
    context.progress = [](std::string_view, std::uint64_t, std::uint64_t) { throw Own(); };
    HOLDS(throws_own([&] { call({whole}, {}, context); }));
    context.progress = nullptr;
    context.cancelled = [] { return true; };
    HOLDS(fails(HPW_ERROR_CANCELLED, "cancelled", [&] { call({whole}, {}, context); }));
}

static void plugins(const char *path) {
    const std::vector<std::string> ids{"gene"}, sequences{"ATGCGTGAGTAA"};
    Context context;
    context.plugins = Plugins::load({path});
    const Params params{{"model", "goldman-yang"}, {"gy_frequencies", std::vector{0.1, 0.1, 0.1, 99.7}}};
    const Items gene{{"cds", Table().add("id", ids).add("sequence", sequences)}};
    HOLDS(fails(HPW_ERROR_USAGE, "unknown", [&] { score(gene, params); }));
    const Result scores = score(gene, params, context);
    HOLDS(scores.table("changes").column<const char *>("alt")[0] == std::string("T"));
    HOLDS(fails(HPW_ERROR_PLUGIN, "absent.so", [] { plugin_check("absent.so"); }));
}

int main(int argc, char **argv) {
    HOLDS(argc == 2);
    models();
    callbacks();
    plugins(argv[1]);
}
