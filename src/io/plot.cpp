#include <algorithm>
#include <cmath>
#include <ferrule/io/plot.hpp>
#include <nlohmann/json.hpp>

#include "runtime/format_text.hpp"
#include "runtime/output_file.hpp"

namespace ferrule {
namespace {

using detail::format_text;

constexpr double left = 64;
constexpr double right = 700;
constexpr double top = 56;
constexpr double bottom = 340;
constexpr double line_height = 18;
// Okabe and Ito's, which suit the colour-blind.
constexpr const char* colours[] = {"#0072b2", "#d55e00", "#009e73",
                                   "#cc79a7", "#e69f00", "#56b4e9"};

// A file's name may hold any bytes, and XML takes only UTF-8 without control characters.
std::string as_xml(std::string_view text) {
  using nlohmann::json;
  const std::string valid =
      json::parse(json(text).dump(-1, ' ', false, json::error_handler_t::replace));
  std::string escaped;
  for (const char c : valid) {
    escaped += c == '<'   ? "&lt;"
               : c == '>' ? "&gt;"
               : c == '&' ? "&amp;"
                          : std::string(1, c >= 0 && c < ' ' ? ' ' : c);
  }
  return escaped;
}

std::string label(double x, double y, std::string_view text, std::string_view style = "") {
  return format_text("<text x='{:.1f}' y='{:.1f}' {}>{}</text>\n", x, y, style, as_xml(text));
}

std::string line(double x1, double y1, double x2, double y2, std::string_view style) {
  return format_text("<path d='M{:.1f} {:.1f}L{:.1f} {:.1f}' {}/>\n", x1, y1, x2, y2, style);
}

bool is_drawable(double value) { return value > 0 && std::isfinite(value); }

// One, two or five times a power of ten, that cuts the span into at most eight parts.
Index tick_step(Index span) {
  for (Index power = 1;; power *= 10) {
    for (const Index factor : {1, 2, 5}) {
      if (span / (factor * power) <= 8) return factor * power;
    }
  }
}

class Plot {
 public:
  explicit Plot(const SolveResult& result) : result_(result), values_(result.history) {
    const double b_norm = result.residual / result.relative_residual;
    const double unit = is_drawable(b_norm) ? b_norm : values_.empty() ? 1 : values_.front();
    for (double& value : values_) value /= unit;
    const auto cover = [&](double value) {
      if (!is_drawable(value)) return;
      lowest_ = std::min(lowest_, static_cast<Index>(std::floor(std::log10(value))));
      highest_ = std::max(highest_, static_cast<Index>(std::ceil(std::log10(value))));
    };
    std::ranges::for_each(values_, cover);
    cover(result.relative_residual);
    cover(result.options.rtol);
  }

  std::string axes() const {
    std::string svg;
    const Index decades = tick_step(highest_ - lowest_);
    for (Index power = highest_; power >= lowest_; power -= decades) {
      const double height = y_of_power(static_cast<double>(power));
      svg += line(left, height, right, height, "stroke='#ddd'") +
             label(left - 6, height + 4, format_text("1e{}", power), "text-anchor='end'");
    }
    for (Index k = 0; k <= result_.iterations; k += tick_step(result_.iterations))
      svg += line(x(k), bottom, x(k), bottom + 4, "stroke='#444'") +
             label(x(k), bottom + 17, std::to_string(k), "text-anchor='middle'");
    svg += line(left, bottom, right, bottom, "stroke='#444'") +
           label((left + right) / 2, bottom + 34, "iteration", "text-anchor='middle'") +
           label(-(top + bottom) / 2, 14, "relative residual",
                 "text-anchor='middle' transform='rotate(-90)'");
    const double rtol = result_.options.rtol;
    if (!is_drawable(rtol)) return svg;
    return svg + line(left, y(rtol), right, y(rtol), "stroke='#444' stroke-dasharray='2 3'") +
           label(left + 4, y(rtol) - 4, "rtol");
  }

  std::string steps() const {
    std::string svg;
    Index first = 0;
    for (std::size_t k = 0; k < result_.attempts.size(); ++k) {
      const Attempt& attempt = result_.attempts[k];
      const AttemptChoice choice =
          k < result_.choices.size() ? result_.choices[k] : AttemptChoice{result_.precond, ""};
      const char* colour = colours[k % std::size(colours)];
      const std::string fill = format_text("fill='{}'", colour);
      const double start = x(first);
      svg +=
          line(start, top, start, bottom,
               format_text("stroke='{}' stroke-dasharray='5 4'", colour)) +
          label(start + 3, top - 3 + 13 * static_cast<double>(k % 3), std::to_string(k + 1), fill) +
          curve(first, first + attempt.iterations, colour) +
          label(left - 40, legend_at(k),
                format_text("{}. {} with {}, {} iterations{}{}", k + 1, to_string(attempt.method),
                            to_string(choice.precond), attempt.iterations,
                            choice.why.empty() ? "" : ": ", choice.why),
                fill);
      first += attempt.iterations;
    }
    if (!is_drawable(result_.relative_residual)) return svg;
    return svg + format_text("<circle cx='{:.1f}' cy='{:.1f}' r='3.5'/>\n", x(result_.iterations),
                             y(result_.relative_residual));
  }

  static double legend_at(std::size_t row) {
    return bottom + 58 + line_height * static_cast<double>(row);
  }

 private:
  double x(Index iteration) const {
    return left + (right - left) * static_cast<double>(iteration) /
                      static_cast<double>(std::max<Index>(result_.iterations, 1));
  }
  double y_of_power(double power) const {
    return top + (bottom - top) * (static_cast<double>(highest_) - power) /
                     static_cast<double>(highest_ - lowest_);
  }
  double y(double value) const {
    return y_of_power(value > 0 ? std::log10(value) : static_cast<double>(lowest_));
  }

  // Of the iterations within one pixel, it draws the highest and the lowest.
  std::string curve(Index first, Index last, const char* colour) const {
    const Index stride = 1 + result_.iterations / static_cast<Index>(right - left);
    const Index end = std::min(last + 1, std::ssize(values_));
    std::string points;
    for (Index from = first; from < end; from += stride) {
      const auto [low, high] = std::minmax_element(values_.begin() + from,
                                                   values_.begin() + std::min(from + stride, end));
      for (const auto at : {std::min(low, high), std::max(low, high)}) {
        if (std::isfinite(*at))
          points += format_text("{:.1f},{:.1f} ", x(at - values_.begin()), y(*at));
        if (low == high) break;
      }
    }
    return points.empty()
               ? ""
               : format_text("<polyline points='{}' fill='none' stroke='{}' stroke-width='1.6'/>\n",
                             points, colour);
  }

  const SolveResult& result_;
  std::vector<double> values_;
  Index lowest_ = -1;
  Index highest_ = 0;
};

}  // namespace

std::string plot_as_svg(const SolveResult& result, std::string_view title) {
  const Plot plot(result);
  const std::string outcome =
      format_text("{} after {} iterations, at a relative residual of {:.1e}",
                  result.converged() ? "converged"
                                     : format_text("NOT converged ({})", to_string(result.reason)),
                  result.iterations, result.relative_residual);
  return format_text(
             "<svg xmlns='http://www.w3.org/2000/svg' width='{0}' height='{1}' viewBox='0 0 {0} "
             "{1}' "
             "font-family='sans-serif' font-size='12'>\n<title>{2}</title>\n"
             "<rect width='100%' height='100%' fill='white'/>\n",
             right + 24, Plot::legend_at(result.attempts.size()), as_xml(outcome)) +
         label(left, 18, title, "font-size='14' font-weight='bold'") + label(left, 35, outcome) +
         plot.axes() + plot.steps() + "</svg>\n";
}

void write_plot(const std::string& path, const SolveResult& result, std::string_view title) {
  detail::OutputFile file(path, false);
  file.write(plot_as_svg(result, title));
  file.commit();
}

}  // namespace ferrule
