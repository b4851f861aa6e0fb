// A robot's loop. To tune your own robot, replace Walk and the definition.
//
//     robot                          a server on this machine
//     robot dog-1.json [ADDRESS]     a remote server, at the file's address or another

#include <surefoot/surefoot.h>

#include <cmath>
#include <iostream>
#include <optional>
#include <random>

// Stands in for the robot: its measured speed in m/s, or nothing if it fell.
std::optional<double> Walk(const surefoot::Settings& gait) {
  static std::mt19937 random(1);
  const double period = gait.Float("period");
  const double stride = static_cast<double>(gait.Int("stride_mm")) / 1000;
  if (stride / period > 0.4) return std::nullopt;
  const double grip = std::exp(-std::pow((period - 0.4) / 0.3, 2)) * (gait.Choice("pattern") == "trot" ? 1.0 : 0.7);
  return 2 * grip * stride / period + std::normal_distribution<>(0, 0.01)(random);
}

int main(int argc, char** argv) try {
  surefoot::Credentials credentials;
  if (argc > 1) credentials = surefoot::Credentials::Load(argv[1]);
  if (argc > 2) credentials.address = argv[2];

  const auto study = surefoot::Study::Create(surefoot::Connection(credentials), "cpp-trot",
                                             surefoot::Definition()
                                                 .Float("period", 0.25, 0.8, /*start=*/0.6)
                                                 .Int("stride_mm", 20, 160, /*start=*/50)
                                                 .Choice("pattern", {"trot", "pace"}, /*start=*/"trot")
                                                 .Maximize("speed")
                                                 .Budget(40));

  while (const auto trial = study.Suggest("dog-1")) {
    if (const auto speed = Walk(trial->params)) {
      trial->Report(*speed);
      std::cout << "trial " << trial->id << ": " << *speed << " m/s" << std::endl;
    } else {
      trial->Infeasible("fell");
      std::cout << "trial " << trial->id << ": fell" << std::endl;
    }
  }

  const auto best = study.Best();
  const surefoot::Settings gait{best.params()};
  std::cout << "best: " << gait.Choice("pattern") << ", period " << gait.Float("period") << " s, stride "
            << gait.Int("stride_mm") << " mm: " << best.prediction().objective().mean() << " m/s\n";
} catch (const surefoot::Error& error) {
  std::cerr << "error: " << error.what() << "\n";
  return 1;
}
