// Says where an output is wrong, and how.
#pragma once

#include <array>
#include <vector>

#include "model/result.h"
#include "verify/context.h"
#include "verify/portable/locate.h"

namespace kgauge {

// A mark for each element of an output, which stay on the reference device.
class Marks {
 public:
  Marks(const VerificationContext& context, Shape shape, Block marks);

  [[nodiscard]] kg::Mark at(int64_t element) const;
  // Up to this many of the wrong elements, spread evenly. If none is wrong, of all.
  [[nodiscard]] std::vector<int64_t> sample(int64_t count) const;
  // "last 3 rows never written", "every second column is NaN or infinite". Empty if there is nothing to say.
  [[nodiscard]] std::string describe() const;
  // The same as a picture, which is small whatever the shape.
  [[nodiscard]] WrongMap map(const std::string& name) const;

 private:
  [[nodiscard]] std::string describe_place() const;

  const VerificationContext& context_;
  Shape shape_;
  Block marks_;
  int64_t elements_, columns_, cell_rows_, cell_columns_;
  std::vector<kg::Positions> stretches_;
  std::vector<uint8_t> hits_;
  std::vector<std::array<int64_t, kg::kMarkKinds>> cells_;
  kg::Positions wrong_{};
};

// "the values are 0.5 times the reference". Empty unless nearly all of the wrong values share a factor or an offset.
std::string describe_values(const std::vector<kg::Judgement>& wrong);

}  // namespace kgauge
