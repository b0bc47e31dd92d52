// hapweave for C++17: handles that free themselves, exceptions, and views without copies.
// MIT OR Apache-2.0.
//
//     hapweave::Model model = hapweave::Model::fit({{"panel", "panel.vcf.gz"}});
//     hapweave::Result result = model.tag({}, {{"count", 100}});
//     for (const char *id : result.table("tags").column<const char *>("id")) std::puts(id);
//
// Each job is the function of its name in hapweave.h, which lists its items and results.
//
// Ownership  Model, Result and Plugins share their handle between copies. Every view, Table and Item
//            borrows the memory that it was made from, which must outlive its use.
// Failure    A job throws hapweave::Error. If a callback throws, the job stops and throws that.
// Threads    Any number of threads may use one object at once, as long as none changes it.

#ifndef HAPWEAVE_HPP
#define HAPWEAVE_HPP

#include <cstdint>
#include <exception>
#include <filesystem>
#include <functional>
#include <initializer_list>
#include <iomanip>
#include <iterator>
#include <limits>
#include <locale>
#include <memory>
#include <optional>
#include <sstream>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "hapweave.h"

namespace hapweave {

/// A failure, with one of the statuses HPW_ERROR_*.
class Error : public std::runtime_error {
  public:
    Error(hpw_status status, const std::string &message) : runtime_error(message), status_(status) {}
    hpw_status status() const noexcept { return status_; }

  private:
    hpw_status status_;
};

namespace detail {

template <class T> constexpr hpw_type type_of() {
    if constexpr (std::is_same_v<T, std::int8_t>) return HPW_INT8;
    else if constexpr (std::is_same_v<T, std::uint8_t>) return HPW_UINT8;
    else if constexpr (std::is_same_v<T, std::int32_t>) return HPW_INT32;
    else if constexpr (std::is_same_v<T, std::int64_t>) return HPW_INT64;
    else if constexpr (std::is_same_v<T, float>) return HPW_FLOAT;
    else if constexpr (std::is_same_v<T, double>) return HPW_DOUBLE;
    else {
        static_assert(std::is_same_v<T, const char *>, "hapweave has no such element type");
        return HPW_TEXT;
    }
}

/// Throws the error that `function` leaves in its argument.
template <class Function> void check(Function function) {
    hpw_error *error = nullptr;
    const hpw_status status = function(&error);
    const std::unique_ptr<hpw_error, void (*)(hpw_error *)> owner(error, hpw_error_free);
    if (status != HPW_OK) throw Error(status, hpw_error_message(error));
}

template <class T> const T &found(const T *value, const char *what, const std::string &name) {
    if (value == nullptr) throw Error(HPW_ERROR_USAGE, std::string("there is no ") + what + name);
    return *value;
}

inline std::string utf8(const std::filesystem::path &path) {
    const auto text = path.u8string();
    return {text.begin(), text.end()};
}

/// What lives as long as one call: the C forms of its items, and a callback's exception.
struct Call {
    std::vector<std::shared_ptr<void>> kept;
    std::exception_ptr thrown;

    template <class T> T *keep(T value) {
        return static_cast<T *>(kept.emplace_back(std::make_shared<T>(std::move(value))).get());
    }

    /// Runs a callback, unless one has thrown. Gives whether one has now.
    template <class Function> int guard(Function function) noexcept {
        try {
            if (!thrown) function();
        } catch (...) {
            thrown = std::current_exception();
        }
        return thrown != nullptr;
    }
};

} // namespace detail

/// Values that lie side by side.
template <class T> class Span {
  public:
    Span(const T *data, std::size_t size) noexcept : data_(data), size_(size) {}
    const T *data() const noexcept { return data_; }
    std::size_t size() const noexcept { return size_; }
    const T *begin() const noexcept { return data_; }
    const T *end() const noexcept { return data_ + size_; }
    const T &operator[](std::size_t index) const noexcept { return data_[index]; }

  private:
    const T *data_;
    std::size_t size_;
};

/// A saved model or saved clusters.
using Bytes = Span<unsigned char>;

/// Numbers in rows and columns, with any strides. By default, rows follow one another.
template <class T> class MatrixView {
  public:
    MatrixView(const T *data, std::size_t rows, std::size_t columns) noexcept
        : MatrixView(data, rows, columns, static_cast<std::ptrdiff_t>(columns), 1) {}
    MatrixView(const T *data, std::size_t rows, std::size_t columns, std::ptrdiff_t row_stride,
               std::ptrdiff_t column_stride) noexcept
        : view_{data, detail::type_of<T>(), rows, columns, row_stride, column_stride} {
        // As in C, two strides of 0 mean that rows follow one another.
        if (row_stride == 0 && column_stride == 0) *this = MatrixView(data, rows, columns);
    }

    std::size_t rows() const noexcept { return view_.rows; }
    std::size_t columns() const noexcept { return view_.columns; }
    const T *data() const noexcept { return static_cast<const T *>(view_.data); }
    const T &operator()(std::size_t row, std::size_t column) const noexcept {
        return data()[static_cast<std::ptrdiff_t>(row) * view_.row_stride +
                      static_cast<std::ptrdiff_t>(column) * view_.column_stride];
    }
    MatrixView transposed() const noexcept {
        return {data(), columns(), rows(), view_.column_stride, view_.row_stride};
    }
    operator hpw_matrix() const noexcept { return view_; }

  private:
    hpw_matrix view_;
};

/// Named columns of one length: a result's, or the caller's own arrays.
class Table {
  public:
    Table() = default;
    explicit Table(const hpw_table &table)
        : rows_(table.rows), columns_(table.columns, table.columns + table.column_count) {}

    /// Appends a column from a vector, array or Span of numbers, `const char *` or `std::string`.
    template <class Values> Table &add(std::string name, const Values &values) {
        using T = std::decay_t<decltype(*std::data(values))>;
        if (!columns_.empty() && std::size(values) != rows_) {
            throw Error(HPW_ERROR_USAGE, "the column " + name + " differs in length from the others");
        }
        hpw_column column{kept_.keep(std::move(name))->c_str(), HPW_TEXT, std::data(values)};
        if constexpr (std::is_same_v<T, std::string>) {
            auto *texts = kept_.keep(std::vector<const char *>());
            for (const std::string &text : values) texts->push_back(text.c_str());
            column.data = texts->data();
        } else {
            column.element_type = detail::type_of<T>();
        }
        columns_.push_back(column);
        rows_ = std::size(values);
        return *this;
    }
    template <class T> Table &add(std::string name, Span<T> &&values) { return add(std::move(name), values); }
    /// Any other temporary would be gone before the table is used.
    template <class Values> Table &add(std::string name, const Values &&values) = delete;

    std::size_t rows() const noexcept { return rows_; }
    const std::vector<hpw_column> &columns() const noexcept { return columns_; }

    /// In a result, T is `std::int64_t`, `double` or `const char *`.
    template <class T> Span<T> column(const std::string &name) const {
        const hpw_table table = view();
        const void *data = hpw_table_column(&table, name.c_str(), detail::type_of<T>());
        if (data == nullptr) throw Error(HPW_ERROR_USAGE, "there is no column of this type named " + name);
        return {static_cast<const T *>(data), rows_};
    }

    void write(const std::filesystem::path &path) const {
        const hpw_table table = view();
        detail::check([&](auto error) { return hpw_table_write(&table, detail::utf8(path).c_str(), error); });
    }

    hpw_table view() const noexcept { return {rows_, columns_.size(), columns_.data()}; }

  private:
    std::size_t rows_ = 0;
    std::vector<hpw_column> columns_;
    detail::Call kept_;
};

/// Tables, matrices and bytes by name. A name that it lacks throws.
class Parts {
  public:
    explicit Parts(const hpw_result *handle) noexcept : handle_(handle) {}

    bool has(std::string_view name) const noexcept {
        const hpw_item *item = hpw_result_items(handle_);
        while (item != nullptr && item->name != nullptr && item->name != name) item++;
        return item != nullptr && item->name != nullptr;
    }
    Table table(const std::string &name) const & {
        return Table(detail::found(hpw_result_table(handle_, name.c_str()), "table ", name));
    }
    template <class T> MatrixView<T> matrix(const std::string &name) const & {
        const hpw_matrix *own = hpw_result_matrix(handle_, name.c_str());
        own = &detail::found(own != nullptr && own->element_type == detail::type_of<T>() ? own : nullptr,
                             "matrix of this type named ", name);
        return {static_cast<const T *>(own->data), own->rows, own->columns, own->row_stride,
                own->column_stride};
    }
    Bytes bytes(const std::string &name) const & {
        const auto &own = detail::found(hpw_result_bytes(handle_, name.c_str()), "item ", name);
        return {static_cast<const unsigned char *>(own.data), own.size};
    }

    // A view would outlive a temporary result.
    Table table(const std::string &) const && = delete;
    template <class T> MatrixView<T> matrix(const std::string &) const && = delete;
    Bytes bytes(const std::string &) const && = delete;

  protected:
    // Only what owns the handle may be copied.
    Parts(const Parts &) = default;
    Parts &operator=(const Parts &) = default;

  private:
    const hpw_result *handle_;
};

/// What a job returns.
class Result : public Parts {
  public:
    explicit Result(std::shared_ptr<const hpw_result> handle) noexcept
        : Parts(handle.get()), owner_(std::move(handle)) {}

  private:
    std::shared_ptr<const hpw_result> owner_;
};

/// Samples with their calls, a row a site. See hpw_genotypes.
struct Genotypes {
    Table sites;
    std::optional<Table> samples;
    hpw_matrix values;
    bool phased;
    /// 1 for each haploid call, with a column a sample.
    std::optional<hpw_matrix> haploid = {};

    /// Phased allele numbers, two adjacent columns a sample.
    static Genotypes haplotypes(Table sites, hpw_matrix values, std::optional<Table> samples = {}) {
        return {std::move(sites), std::move(samples), values, true};
    }
    /// Unphased counts of the ALT allele, a column a sample.
    static Genotypes counts(Table sites, hpw_matrix values, std::optional<Table> samples = {}) {
        return {std::move(sites), std::move(samples), values, false};
    }
};

/// A matrix for each of two or four channels, with a row a marker and a column a sample.
struct Intensities {
    std::vector<hpw_matrix> channels;
};

/// Intensities that are read in blocks. See hpw_intensities.
struct IntensityReader {
    std::size_t marker_count, sample_count;
    /// Gives the `count` markers from `first`, in memory that stays valid until its next call.
    std::function<Intensities(std::size_t first, std::size_t count)> read;
    std::size_t channel_count = 2;
};

/// Takes an output block by block. The block is lent until it returns.
struct Writer {
    std::function<void(const Parts &block)> write;
};

/// Asks for an output in the result.
struct Memory {};
inline constexpr Memory memory{};

/// A named input of a job, or a place for an output.
class Item {
  public:
    Item(std::string name, const std::filesystem::path &path)
        : Item(std::move(name), HPW_PATH, [text = detail::utf8(path)](auto &) { return text.c_str(); }) {}
    Item(std::string name, Memory) : Item(std::move(name), HPW_MEMORY, [](auto &) { return nullptr; }) {}
    Item(std::string name, Table table)
        : Item(std::move(name), HPW_TABLE,
               [table = std::move(table)](auto &call) { return call.keep(table.view()); }) {}
    Item(std::string name, hpw_matrix matrix)
        : Item(std::move(name), HPW_MATRIX, [matrix](auto &) { return &matrix; }) {}
    Item(std::string name, Bytes bytes)
        : Item(std::move(name), HPW_BYTES,
               [own = hpw_bytes{bytes.data(), bytes.size()}](auto &) { return &own; }) {}
    Item(std::string name, Genotypes genotypes)
        : Item(std::move(name), HPW_GENOTYPES, [own = std::move(genotypes)](auto &call) {
              auto *lent = sized<hpw_genotypes>(call);
              lent->sites = call.keep(own.sites.view());
              lent->samples = own.samples ? call.keep(own.samples->view()) : nullptr;
              (own.phased ? lent->haplotypes : lent->counts) = &own.values;
              lent->haploid = own.haploid ? &*own.haploid : nullptr;
              return lent;
          }) {}
    Item(std::string name, Intensities intensities)
        : Item(std::move(name), HPW_INTENSITIES, [own = std::move(intensities)](auto &call) {
              auto *lent = sized<hpw_intensities>(call);
              lent->channel_count = own.channels.size();
              lent->channels = own.channels.empty() ? nullptr : own.channels.data();
              return lent;
          }) {}
    Item(std::string name, IntensityReader reader)
        : Item(std::move(name), HPW_INTENSITIES, [own = std::move(reader)](auto &call) {
              auto *lent = sized<hpw_intensities>(call);
              lent->channel_count = own.channel_count;
              lent->read = read;
              lent->user_data = call.keep(Bound<IntensityReader>{&call, &own});
              lent->marker_count = own.marker_count;
              lent->sample_count = own.sample_count;
              return lent;
          }) {}
    Item(std::string name, Writer writer)
        : Item(std::move(name), HPW_WRITER, [own = std::move(writer)](auto &call) {
              return call.keep(hpw_writer{write, call.keep(Bound<Writer>{&call, &own})});
          }) {}

    hpw_item lend(detail::Call &call) const { return {name_.c_str(), kind_, value_(call)}; }

  private:
    template <class T> struct Bound {
        detail::Call *call;
        const T *own;
    };

    Item(std::string name, hpw_kind kind, std::function<const void *(detail::Call &)> value)
        : name_(std::move(name)), kind_(kind), value_(std::move(value)) {}

    template <class T> static T *sized(detail::Call &call) {
        T *zeroed = call.keep(T{});
        zeroed->struct_size = sizeof(T);
        return zeroed;
    }

    static int read(void *data, std::size_t first, std::size_t count, hpw_matrix *channels) {
        const auto &bound = *static_cast<Bound<IntensityReader> *>(data);
        return bound.call->guard([&] {
            const Intensities block = bound.own->read(first, count);
            for (std::size_t index = 0; index < bound.own->channel_count; index++) {
                channels[index] = block.channels.at(index);
            }
        });
    }

    static int write(void *data, const hpw_result *block) {
        const auto &bound = *static_cast<Bound<Writer> *>(data);
        return bound.call->guard([&] { bound.own->write(Parts(block)); });
    }

    std::string name_;
    hpw_kind kind_;
    std::function<const void *(detail::Call &)> value_;
};

using Items = std::vector<Item>;

/// The settings of a job, such as `{{"method", "entropy"}, {"count", 75}}`. `methods` lists the keys.
class Params {
  public:
    /// A key with a truth value, a number, text, a path, or a vector of those.
    class Setting {
      public:
        template <class T> Setting(std::string_view key, const T &value) {
            std::ostringstream out;
            out.imbue(std::locale::classic());
            out << std::boolalpha << std::setprecision(std::numeric_limits<double>::max_digits10);
            put(out, key);
            put(out << ':', value);
            json_ = out.str();
        }

      private:
        friend class Params;

        template <class T> static void put(std::ostream &out, const T &value) {
            if constexpr (std::is_same_v<T, bool>) {
                out << value;
            } else if constexpr (std::is_arithmetic_v<T>) {
                out << +value;
            } else if constexpr (std::is_same_v<T, std::filesystem::path>) {
                put(out, detail::utf8(value));
            } else if constexpr (std::is_convertible_v<T, std::string_view>) {
                out << '"';
                for (const char letter : std::string_view(value)) {
                    if (letter == '"' || letter == '\\' || static_cast<unsigned char>(letter) < ' ') {
                        out << "\\u00" << letter / 16 << "0123456789abcdef"[letter % 16];
                    } else {
                        out << letter;
                    }
                }
                out << '"';
            } else {
                const char *separator = "";
                out << '[';
                for (const auto &entry : value) put(out << std::exchange(separator, ","), entry);
                out << ']';
            }
        }

        std::string json_;
    };

    Params() = default;
    Params(std::initializer_list<Setting> settings) {
        for (const Setting &setting : settings) set(setting);
    }

    /// Adds a setting, in place of any earlier one of its key.
    Params &set(const Setting &setting) {
        members_ += (members_.empty() ? "" : ",") + setting.json_;
        return *this;
    }
    std::string json() const { return "{" + members_ + "}"; }

  private:
    std::string members_;
};

/// The methods of some plugins. Their code runs in this process.
class Plugins {
  public:
    Plugins() = default;

    static Plugins load(const std::vector<std::filesystem::path> &paths) {
        detail::Call call;
        std::vector<const char *> texts;
        for (const auto &path : paths) texts.push_back(call.keep(detail::utf8(path))->c_str());
        hpw_plugins *handle = nullptr;
        detail::check([&](auto error) { return hpw_plugins_load(texts.data(), texts.size(), &handle, error); });
        Plugins plugins;
        plugins.handle_.reset(handle, hpw_plugins_free);
        return plugins;
    }

    const hpw_plugins *get() const noexcept { return handle_.get(); }

  private:
    std::shared_ptr<hpw_plugins> handle_;
};

/// The surroundings of a call. See hpw_context. Callbacks run on the calling thread.
struct Context {
    std::size_t threads = 0;
    std::uint64_t seed = 0;
    std::function<void(std::string_view stage, std::uint64_t done, std::uint64_t total)> progress;
    std::function<void(std::string_view message)> warning;
    std::function<bool()> cancelled;
    Plugins plugins;
};

namespace detail {

struct ObservedCall : Call {
    const Context *context = nullptr;

    static void progress(void *data, const char *stage, std::uint64_t done, std::uint64_t total) {
        auto &call = *static_cast<ObservedCall *>(data);
        call.guard([&] { call.context->progress(stage, done, total); });
    }
    static void warning(void *data, const char *message) {
        auto &call = *static_cast<ObservedCall *>(data);
        call.guard([&] { call.context->warning(message); });
    }
    static int cancelled(void *data) {
        auto &call = *static_cast<ObservedCall *>(data);
        bool stop = false;
        return call.guard([&] { stop = call.context->cancelled && call.context->cancelled(); }) || stop;
    }
};

/// Calls `function(first..., items, params, context, out, error)`, and owns what it makes.
template <class Handle, class Function, class... First>
std::shared_ptr<const Handle> run(void (*release)(Handle *), Function function, const Items &items,
                                  const Params &params, const Context &context, First... first) {
    ObservedCall call;
    call.context = &context;
    std::vector<hpw_item> list;
    for (const Item &item : items) list.push_back(item.lend(call));
    list.emplace_back();
    hpw_context lent{};
    lent.struct_size = sizeof lent;
    lent.threads = context.threads;
    lent.seed = context.seed;
    lent.user_data = &call;
    lent.progress = context.progress ? ObservedCall::progress : nullptr;
    lent.warning = context.warning ? ObservedCall::warning : nullptr;
    lent.cancelled = ObservedCall::cancelled;
    lent.plugins = context.plugins.get();

    std::unique_ptr<Handle, void (*)(Handle *)> made(nullptr, release);
    try {
        check([&](auto error) {
            Handle *handle = nullptr;
            const hpw_status status = function(first..., list.data(), params.json().c_str(), &lent, &handle, error);
            made.reset(handle);
            return status;
        });
    } catch (const Error &) {
        if (!call.thrown) throw;
    }
    if (call.thrown) std::rethrow_exception(call.thrown);
    return made;
}

} // namespace detail

// Every job has these arguments.
#define HAPWEAVE_ARGUMENTS const Items &items = {}, const Params &params = {}, const Context &context = {}
#define HAPWEAVE_JOB(name)                                                                         \
    inline Result name(HAPWEAVE_ARGUMENTS) {                                                       \
        return Result(detail::run(hpw_result_free, hpw_##name, items, params, context));           \
    }
#define HAPWEAVE_MODEL_JOB(name, function)                                                         \
    Result name(HAPWEAVE_ARGUMENTS) const {                                                        \
        return Result(detail::run(hpw_result_free, function, items, params, context, get()));      \
    }

/// A panel with its haplotype model.
class Model {
  public:
    static Model fit(HAPWEAVE_ARGUMENTS) {
        return Model(detail::run(hpw_model_free, hpw_model_fit, items, params, context));
    }
    static Model open(HAPWEAVE_ARGUMENTS) {
        return Model(detail::run(hpw_model_free, hpw_model_open, items, params, context));
    }

    HAPWEAVE_MODEL_JOB(save, hpw_model_save)
    HAPWEAVE_MODEL_JOB(describe, hpw_model_describe)
    HAPWEAVE_MODEL_JOB(compare, hpw_compare)
    HAPWEAVE_MODEL_JOB(likelihood, hpw_likelihood)
    HAPWEAVE_MODEL_JOB(sample, hpw_sample)
    HAPWEAVE_MODEL_JOB(tag, hpw_tag)
    HAPWEAVE_MODEL_JOB(evaluate, hpw_evaluate)
    HAPWEAVE_MODEL_JOB(predict, hpw_predict)
    HAPWEAVE_MODEL_JOB(regions, hpw_regions)
    HAPWEAVE_MODEL_JOB(seams, hpw_seams)

    const hpw_model *get() const noexcept { return handle_.get(); }

  private:
    explicit Model(std::shared_ptr<const hpw_model> handle) noexcept : handle_(std::move(handle)) {}

    std::shared_ptr<const hpw_model> handle_;
};

HAPWEAVE_JOB(read_genotypes)
HAPWEAVE_JOB(call)
HAPWEAVE_JOB(multifilter)
HAPWEAVE_JOB(power)
HAPWEAVE_JOB(concordance)
HAPWEAVE_JOB(simulate_intensities)
HAPWEAVE_JOB(score)
HAPWEAVE_JOB(methods)

inline Result plugin_check(const std::filesystem::path &path, HAPWEAVE_ARGUMENTS) {
    return Result(detail::run(hpw_result_free, hpw_plugin_check, items, params, context,
                              detail::utf8(path).c_str()));
}

#undef HAPWEAVE_ARGUMENTS
#undef HAPWEAVE_JOB
#undef HAPWEAVE_MODEL_JOB

} // namespace hapweave

#endif // HAPWEAVE_HPP
