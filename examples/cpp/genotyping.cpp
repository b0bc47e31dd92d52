// A genotyping program with its own matrices: it designs an array for a simulated population, calls
// some arrays, and predicts the sites that were left off.
//
// Usage: genotyping [TAGS]
#include <cstdint>
#include <iostream>
#include <map>
#include <random>
#include <string>
#include <vector>

#include <hapweave.hpp>

namespace {

constexpr std::size_t SITES = 300, FOUNDERS = 8, PANEL_SAMPLES = 60, STUDY_SAMPLES = 48;

/// The program's own matrix, with a row for each haplotype or array. hapweave wants a row for each
/// site, and reads this one in place through its strides.
template <class T> struct Matrix {
    Matrix(std::size_t rows, std::size_t columns) : rows(rows), columns(columns), values(rows * columns) {}
    T &operator()(std::size_t row, std::size_t column) { return values[row * columns + column]; }
    T operator()(std::size_t row, std::size_t column) const { return values[row * columns + column]; }
    hapweave::MatrixView<T> by_site() const {
        return hapweave::MatrixView<T>(values.data(), rows, columns).transposed();
    }

    std::size_t rows, columns;
    std::vector<T> values;
};

class Population {
  public:
    Population() {
        for (std::int8_t &allele : founders_.values) allele = chance(0.35);
    }

    /// Mosaics of the founders.
    Matrix<std::int8_t> haplotypes(std::size_t count) {
        Matrix<std::int8_t> drawn(count, SITES);
        for (std::size_t haplotype = 0, founder = 0; haplotype < count; haplotype++) {
            for (std::size_t site = 0; site < SITES; site++) {
                if (site == 0 || chance(0.005)) founder = random_() % FOUNDERS;
                drawn(haplotype, site) = founders_(founder, site);
            }
        }
        return drawn;
    }

    /// What a scanner sees of so many copies of an allele.
    float signal(int copies) { return (200 + 2000 * copies) * std::lognormal_distribution<float>(0, 0.1F)(random_); }

  private:
    bool chance(double probability) { return std::bernoulli_distribution(probability)(random_); }

    std::mt19937 random_{1};
    Matrix<std::int8_t> founders_{FOUNDERS, SITES};
};

void run(int tag_count) {
    hapweave::Context context;
    context.warning = [](std::string_view message) { std::cerr << "warning: " << message << '\n'; };

    Population population;
    const std::vector<std::string> chroms(SITES, "1");
    std::vector<std::int32_t> positions;
    std::map<std::int64_t, std::size_t> site_at;
    for (std::size_t site = 0; site < SITES; site++) {
        site_at[positions.emplace_back(1000 * (site + 1))] = site;
    }
    const auto sites = hapweave::Table().add("chrom", chroms).add("pos", positions);
    const auto panel = population.haplotypes(2 * PANEL_SAMPLES);
    const auto model = hapweave::Model::fit(
        {{"panel", hapweave::Genotypes::haplotypes(sites, panel.by_site())}}, {}, context);

    const auto design = model.tag({}, {{"count", tag_count}}, context);
    const hapweave::Table tags = design.table("tags");
    std::cout << "chose " << tags.rows() << " tags of " << SITES << " sites\n";

    const auto truth = population.haplotypes(2 * STUDY_SAMPLES);
    const auto copies = [&](std::size_t sample, std::size_t site) {
        return truth(2 * sample, site) + truth(2 * sample + 1, site);
    };
    const auto tag_positions = tags.column<std::int64_t>("pos");
    Matrix<float> a(STUDY_SAMPLES, tags.rows()), b(STUDY_SAMPLES, tags.rows());
    for (std::size_t sample = 0; sample < STUDY_SAMPLES; sample++) {
        for (std::size_t tag = 0; tag < tags.rows(); tag++) {
            const int of_b = copies(sample, site_at.at(tag_positions[tag]));
            a(sample, tag) = population.signal(2 - of_b);
            b(sample, tag) = population.signal(of_b);
        }
    }
    const auto calls =
        hapweave::call({{"intensities", hapweave::Intensities{{a.by_site(), b.by_site()}}}}, {}, context);
    const hapweave::Table summary = calls.table("summary");
    std::cout << "called " << summary.column<std::int64_t>("called")[0] << " of "
              << summary.column<std::int64_t>("genotypes")[0] << " genotypes\n";

    // Allele B is ALT here, so the calls go straight on as counts of ALT.
    const auto targets = hapweave::Genotypes::counts(tags, calls.matrix<std::int8_t>("genotypes"));
    const auto prediction = model.predict({{"targets", targets}}, {}, context);
    const auto dosages = prediction.matrix<float>("haplotype_dosages");
    std::size_t right = 0;
    for (std::size_t site = 0; site < SITES; site++) {
        for (std::size_t sample = 0; sample < STUDY_SAMPLES; sample++) {
            const float dosage = dosages(site, 2 * sample) + dosages(site, 2 * sample + 1);
            right += static_cast<int>(dosage + 0.5F) == copies(sample, site);
        }
    }
    std::cout << "predicted " << 100 * right / (SITES * STUDY_SAMPLES) << "% of all genotypes rightly\n";
}

} // namespace

int main(int argc, char **argv) {
    try {
        run(argc > 1 ? std::stoi(argv[1]) : 40);
    } catch (const std::exception &error) {
        std::cerr << "error: " << error.what() << '\n';
        return 1;
    }
}
