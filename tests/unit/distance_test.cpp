#include "runtime/compile/specialise/distance.hpp"

#include <gtest/gtest.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/Local.h>

#include <random>

namespace lambdajit::test {
namespace {

struct Place {
  std::int64_t start, scale, size;
  std::uint32_t index;
  bool is_signed;

  std::int64_t bytes() const {
    return start + scale * (is_signed ? std::int64_t{std::int32_t(index)} : index);
  }
  bool has_greatest_index() const { return index == (is_signed ? 0x7fffffffU : ~0U); }
};

// Builds the code on unknowns, and then folds it with the values put in.
std::uint64_t evaluate(const Place& place,
                       llvm::function_ref<llvm::Value*(const Distance&, llvm::Value* size)> ask) {
  llvm::LLVMContext context;
  llvm::Module module("", context);
  llvm::IRBuilder<> builder(context);
  llvm::Type* word = builder.getInt64Ty();
  auto* function =
      llvm::Function::Create(llvm::FunctionType::get(word, {builder.getPtrTy(), builder.getInt32Ty()}, false),
                             llvm::Function::ExternalLinkage, "", module);
  builder.SetInsertPoint(llvm::BasicBlock::Create(context, "", function));
  llvm::Value* address =
      builder.CreateGEP(llvm::ArrayType::get(builder.getInt8Ty(), place.scale), function->getArg(0),
                        builder.CreateIntCast(function->getArg(1), word, place.is_signed));
  const Distance distance(builder, builder.CreateConstGEP1_64(builder.getInt8Ty(), address, 12),
                          builder.getInt64(12 - place.start));
  const llvm::ReturnInst* result =
      builder.CreateRet(builder.CreateZExt(ask(distance, builder.getInt64(place.size)), word));
  function->getArg(0)->replaceAllUsesWith(llvm::Constant::getNullValue(builder.getPtrTy()));
  function->getArg(1)->replaceAllUsesWith(builder.getInt32(place.index));
  llvm::SimplifyInstructionsInBlock(builder.GetInsertBlock());
  return llvm::cast<llvm::ConstantInt>(result->getReturnValue())->getZExtValue();
}

TEST(Distance, InThirtyTwoBitsAgreesWithSixtyFour) {
  std::mt19937_64 random(1);
  const auto of_any_size = [&] { return std::int64_t(random()) >> (24 + random() % 40); };
  int inside = 0;
  for (int round = 0; round < 4000; ++round) {
    const std::uint32_t edge = std::array{0U, 0x7fffffffU, std::uint32_t(random())}[random() % 3];
    Place place{0, std::int64_t(1 + random() % 24), std::abs(of_any_size()),
                std::uint32_t(edge + random() % 5 - 2), random() % 2 == 0};
    // At either end of the pen, or anywhere.
    place.start = std::array{std::int64_t{0}, place.size, of_any_size()}[random() % 3] - place.bytes() +
                  std::int64_t(random() % 9) - 4;
    const bool is_inside = place.bytes() >= 0 && place.bytes() < place.size && !place.has_greatest_index();
    inside += int(is_inside);
    ASSERT_EQ(
        evaluate(place, [](const Distance& distance, llvm::Value* size) { return distance.is_beyond(size); }),
        !is_inside)
        << round;
    ASSERT_EQ(evaluate(place,
                       [](const Distance& distance, llvm::Value* size) {
                         return distance.as(llvm::Type::getInt32Ty(size->getContext()));
                       }),
              std::uint32_t(place.bytes()))
        << round;
  }
  EXPECT_GT(inside, 500);
}

}  // namespace
}  // namespace lambdajit::test
