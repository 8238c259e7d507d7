#include <kernelry/extend/message.hpp>

#include "core/format.hpp"

namespace kernelry {

std::string Printable::shortest(double number) { return formatted("{}", number); }

std::string message(std::string_view pattern, std::initializer_list<Printable> arguments) {
  std::string text;
  for (const Printable& argument : arguments) {
    const std::size_t gap = pattern.find("{}");
    if (gap == std::string_view::npos) break;
    text.append(pattern.substr(0, gap)).append(argument.text());
    pattern.remove_prefix(gap + 2);
  }
  return text.append(pattern);
}

}  // namespace kernelry
