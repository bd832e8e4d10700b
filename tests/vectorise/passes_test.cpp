// Each pass of the lane vectoriser alone, on small programs in LLVM's text.
#include <gmock/gmock.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/AsmParser/Parser.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/ValueSymbolTable.h>
#include <llvm/IR/Verifier.h>
#include <llvm/Support/ScopedPrinter.h>
#include <llvm/Support/SourceMgr.h>

#include "runtime/compile/cpu/floating_extremes.hpp"
#include "runtime/compile/cpu/widen_masks.hpp"
#include "runtime/compile/prepare/prepare.hpp"
#include "runtime/compile/vectorise/cost.hpp"
#include "runtime/compile/vectorise/normalise.hpp"
#include "runtime/compile/vectorise/private_memory.hpp"
#include "runtime/compile/vectorise/repeated_loads.hpp"
#include "runtime/compile/vectorise/vector_maths.hpp"
#include "runtime/compile/vectorise/vectorise.hpp"

namespace lambdajit::vectorise {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

constexpr VectorUnit avx512{.register_bits = 512, .registers = 32, .has_cheap_masks = true};

// `body` goes on from the entry block, which has `%i`, the element, and `%x`, its number in `%in`.
class Program {
 public:
  explicit Program(const std::string& body) {
    llvm::SMDiagnostic problem;
    module_ = llvm::parseAssemblyString(R"(
      target triple = "x86_64-linux-gnu"
      declare i32 @outside(i32)
      declare void @keep(ptr)
      declare void @abort() noreturn
      declare float @expf(float) memory(none) nounwind willreturn "lambdajit-maths"
      define void @program(ptr %in, ptr %out, i32 %first, i32 %n, i32 %lane, i32 %lanes) {
      entry:
        %i = add nsw i32 %first, %lane
        %index = sext i32 %i to i64
        %source = getelementptr i32, ptr %in, i64 %index
        %place = getelementptr i32, ptr %out, i64 %index
        %x = load i32, ptr %source
      )" + body + "}",
                                        problem, context_);
    if (module_ == nullptr) throw std::runtime_error(problem.getMessage().str());
  }

  llvm::Function& function() const { return *module_->getFunction("program"); }
  template <class Kind = llvm::Instruction>
  Kind& named(const char* name) const {
    return *llvm::cast<Kind>(function().getValueSymbolTable()->lookup(name));
  }
  std::string text() const {
    EXPECT_FALSE(llvm::verifyModule(*module_, &llvm::errs()));
    return llvm::to_string(function());
  }
  // The vector code, or why there is none.
  std::string vectorised(const Options& options = {avx512, {16, 1}, 128, true}) const {
    llvm::Expected<Width> width = vectorise(function(), options);
    return width ? text() : llvm::toString(width.takeError());
  }

 private:
  llvm::LLVMContext context_;
  std::unique_ptr<llvm::Module> module_;
};

struct Analysed : Program {
  using Program::Program;
  Shape shape(const char* name) const { return uniformity.shape_of(&named(name)); }
  const Node& node(const char* name) const { return nesting.node_of(&named<llvm::BasicBlock>(name)); }
  Entrants entrants(const char* name) const { return uniformity.entrants(node(name)); }
  Form form(const char* name, const VectorUnit& target = avx512) const {
    return form_of(named(name), uniformity, target);
  }

  Nesting nesting{function()};
  Uniformity uniformity{function(), nesting};
};

std::string diamond(const std::string& tested, const std::string& inside = "") {
  return "%test = icmp sgt i32 " + tested + R"(, 0
    br i1 %test, label %then, label %join
  then:
    )" + inside +
         R"(
    br label %join
  join:
    %chosen = phi i32 [1, %then], [2, %entry]
    store i32 %chosen, ptr %place
    ret void)";
}

std::string loop_until(const std::string& limit) {
  return R"(br label %loop
  loop:
    %k = phi i32 [0, %entry], [%next, %loop]
    %sum = phi float [0.0, %entry], [%grown, %loop]
    %real = sitofp i32 %x to float
    %square = fmul float %sum, %sum
    %grown = fadd float %square, %real
    %next = add nsw i32 %k, 1
    %again = icmp slt i32 %next, )" +
         limit + R"(
    br i1 %again, label %loop, label %done
  done:
    %trips = phi i32 [%next, %loop]
    %result = phi float [%grown, %loop]
    store float %result, ptr %place
    ret void)";
}

TEST(Normalise, TurnsASwitchIntoBranches) {
  const Program program(R"(switch i32 %x, label %done [i32 1, label %one i32 7, label %seven]
    one: store i32 1, ptr %place  br label %done
    seven: store i32 7, ptr %place  br label %done
    done: ret void)");
  ASSERT_FALSE(llvm::errorToBool(normalise_control(program.function())));
  EXPECT_THAT(program.text(), Not(HasSubstr("switch i32")));
}

TEST(Normalise, AnAssertLeavesItsLoopUniform) {
  const Program program(R"(br label %loop
    loop:
      %k = phi i32 [0, %entry], [%next, %latch]
      %bad = icmp eq i32 %x, %k
      br i1 %bad, label %fail, label %latch
    fail: call void @abort()  unreachable
    latch:
      %next = add i32 %k, 1
      %again = icmp slt i32 %next, %n
      br i1 %again, label %loop, label %done
    done: ret void)");
  ASSERT_FALSE(llvm::errorToBool(normalise_control(program.function())));
  const Nesting nesting(program.function());
  const Node& header = nesting.node_of(&program.named<llvm::BasicBlock>("loop"));
  EXPECT_EQ(Uniformity(program.function(), nesting).entrants(header), Entrants::all);
  EXPECT_THAT(program.text(), HasSubstr("@abort"));
}

TEST(Normalise, RefusesAJumpIntoALoop) {
  const Program program(R"(%test = icmp eq i32 %x, 0
    br i1 %test, label %a, label %b
    a: br label %b
    b: %more = load volatile i1, ptr %in  br i1 %more, label %a, label %done
    done: ret void)");
  EXPECT_EQ(llvm::toString(normalise_control(program.function())), "it jumps into the middle of a loop");
}

TEST(NestingOrder, AJoinComesLastAndIsInevitable) {
  const Analysed program(diamond("%x"));
  EXPECT_THAT(program.nesting.in_order(),
              ElementsAre(&program.node("entry"), &program.node("then"), &program.node("join")));
  EXPECT_FALSE(program.node("then").is_inevitable);
  EXPECT_TRUE(program.node("join").is_inevitable);
}

TEST(NestingOrder, AnExitIsNotInsideItsLoop) {
  const Analysed program(loop_until("%x"));
  EXPECT_TRUE(program.node("loop").is_header());
  EXPECT_EQ(program.node("done").parent, program.node("loop").parent);
  EXPECT_EQ(program.nesting.subtree(program.node("loop")).size(), 1U);
}

TEST(Shapes, FollowArithmetic) {
  const Analysed program(R"(
    %same = mul i32 %n, %first
    %thrice = mul nsw i32 %i, 3
    %down = sub i32 %n, %i
    %wide_down = sext i32 %down to i64
    %column = srem i32 %i, 1000
    %row = sdiv i32 %i, 1000
    %parity = srem i32 %i, 2
    %square = mul i32 %i, %i
    %effect = call i32 @outside(i32 %n)
    ret void)");
  EXPECT_EQ(program.shape("same"), Shape{});
  EXPECT_EQ(program.shape("thrice"), (Shape{Shape::strided, 3, true}));
  EXPECT_EQ(program.shape("down"), (Shape{Shape::strided, -1}));
  EXPECT_EQ(program.shape("source"), (Shape{Shape::strided, 4}));
  EXPECT_EQ(program.shape("wide_down"), (Shape{Shape::guessed, -1}));  // It may wrap.
  EXPECT_EQ(program.shape("column"), (Shape{Shape::guessed, 1}));
  EXPECT_EQ(program.shape("row"), (Shape{Shape::guessed, 0}));
  for (const char* name : {"x", "parity", "square", "effect"})
    EXPECT_EQ(program.shape(name), varying_shape) << name;
}

TEST(Shapes, ALoadedIndexIsAGuess) {
  const Program program("ret void");
  guess_that_it_counts(program.named("x"));
  const Nesting nesting(program.function());
  EXPECT_EQ(Uniformity(program.function(), nesting).shape_of(&program.named("x")),
            (Shape{Shape::guessed, 1}));
}

TEST(Divergence, OnlyAVaryingTestMakesAMask) {
  const Analysed uniform(diamond("%n"));
  EXPECT_EQ(uniform.entrants("then"), Entrants::all_or_none);
  EXPECT_TRUE(uniform.shape("chosen").is_uniform());
  const Analysed varying(diamond("%x"));
  EXPECT_EQ(varying.entrants("then"), Entrants::some);
  EXPECT_EQ(varying.entrants("join"), Entrants::all);
  EXPECT_EQ(varying.shape("chosen"), varying_shape);
}

TEST(Divergence, ACounterIsUniformUntilLanesLeaveAtDifferentTimes) {
  const Analysed uniform(loop_until("%n"));
  EXPECT_EQ(uniform.entrants("loop"), Entrants::all);
  EXPECT_TRUE(uniform.shape("trips").is_uniform());
  const Analysed varying(loop_until("%x"));
  EXPECT_EQ(varying.entrants("loop"), Entrants::some);
  EXPECT_TRUE(varying.shape("next").is_uniform());
  EXPECT_EQ(varying.shape("trips"), varying_shape);
}

TEST(Forms, OnlyWhatIsNotLinearGathers) {
  const Analysed program(R"(
    %same = load i32, ptr %in
    %at_field = getelementptr [3 x i32], ptr %in, i64 %index, i64 1
    %field = load i32, ptr %at_field
    %back = sub i64 0, %index
    %at_back = getelementptr i32, ptr %in, i64 %back
    %reversed = load i32, ptr %at_back
    %row = sdiv i64 %index, 1000
    %at_row = getelementptr i32, ptr %in, i64 %row
    %of_row = load i32, ptr %at_row
    %at_x = getelementptr i32, ptr %in, i32 %x
    %looked_up = load i32, ptr %at_x
    %watched = load volatile i32, ptr %source
    ret void)");
  EXPECT_EQ(program.form("same"), Form::scalar);
  EXPECT_EQ(program.form("x"), Form::contiguous);
  EXPECT_EQ(program.form("reversed"), Form::contiguous);
  EXPECT_EQ(program.form("field"), Form::interleaved);
  EXPECT_EQ(program.form("of_row"), Form::broadcast);
  EXPECT_EQ(program.form("looked_up"), Form::scattered);
  EXPECT_EQ(program.form("watched"), Form::by_lane);
}

TEST(Forms, VectorMathsNeedsLeave) {
  const Analysed program("%real = sitofp i32 %x to float  %power = call float @expf(float %real)  ret void");
  EXPECT_EQ(program.form("power"), Form::by_lane);
  EXPECT_EQ(program.form("power", {.vector_maths = true}), Form::maths_call);
}

TEST(VectorMaths, NamesOnlyWhatTheLibraryHas) {
  EXPECT_EQ(vector_maths_symbol("expf", 1, 16, 512), "_ZGVeN16v_expf");
  EXPECT_EQ(vector_maths_symbol("pow", 2, 4, 256), "_ZGVdN4vv_pow");
  EXPECT_EQ(vector_maths_symbol("nextafter", 2, 2, 128), "");
}

std::string with_array(const std::string& size, const std::string& more = "") {
  return "%array = alloca [" + size + R"( x i32], align 4
    %own = getelementptr i32, ptr %array, i32 %n
    store i32 %x, ptr %own
    %back = load i32, ptr %own
    store i32 %back, ptr %place
    )" + more +
         " ret void";
}

TEST(PrivateMemory, IsInterleavedUnlessItsAddressEscapes) {
  for (const bool escapes : {false, true}) {
    const Program program(with_array("100", escapes ? "call void @keep(ptr %array)" : ""));
    EXPECT_EQ(llvm::cantFail(spread_private_memory(program.function())), 400U);
    const Nesting nesting(program.function());
    const Uniformity uniformity(program.function(), nesting);
    EXPECT_EQ(element_stride(program.named("back"), uniformity), escapes ? 100 : 1);
    EXPECT_EQ(is_interleaved_private(program.named("back")), !escapes);
  }
}

TEST(Widen, AUniformBranchStaysABranch) {
  const std::string code = Program(diamond("%n", "store i32 %x, ptr %source")).vectorised();
  EXPECT_THAT(code, HasSubstr("br i1"));
  EXPECT_THAT(code, Not(HasSubstr("select <16")));
}

TEST(Widen, ABlockWithNoLiveLaneIsSkippedOnlyIfThatPays) {
  EXPECT_THAT(Program(diamond("%x", "%y = add i32 %x, 1")).vectorised(), Not(HasSubstr("br i1")));
  std::string divisions;
  for (int k = 0; k < 6; ++k) divisions += "udiv i32 7, %x\n";
  EXPECT_THAT(Program(diamond("%x", divisions)).vectorised(), HasSubstr("br i1"));
}

// Loads the two numbers of pair `x`, with something in between.
std::string pair_around(const std::string& between) {
  return R"(%which = sext i32 %x to i64
    %at_a = getelementptr [2 x i32], ptr %in, i64 %which
    %at_b = getelementptr i32, ptr %at_a, i64 1
    %a = load i32, ptr %at_a
    )" + between +
         R"(
    %b = load i32, ptr %at_b
    %both = add i32 %a, %b
    store i32 %both, ptr %place
    ret void)";
}

TEST(Neighbours, AreLoadedTogetherUnlessSomethingBetweenMayChangeThem) {
  EXPECT_THAT(Program(pair_around("")).vectorised(),
              AllOf(HasSubstr("load <2 x i32>"), Not(HasSubstr("gather"))));
  for (const char* between : {"store i32 0, ptr %place", "call i32 @outside(i32 %x)"})
    EXPECT_THAT(Program(pair_around(between)).vectorised(), HasSubstr("gather")) << between;
}

TEST(Neighbours, ALoopAlongARowIsUnrolledToHaveThem) {
  const Program program(R"(br label %loop
    loop:
      %k = phi i64 [0, %entry], [%next, %loop]
      %sum = phi float [0.0, %entry], [%grown, %loop]
      %at = getelementptr [640 x float], ptr %in, i64 %index, i64 %k
      %number = load float, ptr %at
      %grown = fadd float %sum, %number
      %next = add nsw i64 %k, 1
      %again = icmp slt i64 %next, 640
      br i1 %again, label %loop, label %done
    done:
      store float %grown, ptr %place
      ret void)");
  EXPECT_THAT(program.vectorised({avx512}), AllOf(HasSubstr("load <4 x float>"), Not(HasSubstr("gather"))));
}

TEST(Neighbours, ARowOfItsOwnLengthIsUnrolledIfItIsWalkedRepeatedly) {
  const Program program(R"(%length = zext i32 %x to i64
      %row = getelementptr [640 x float], ptr %in, i64 %length
      br label %outer
    outer:
      %round = phi i32 [0, %entry], [%next_round, %latch]
      %start = phi float [0.0, %entry], [%grown, %latch]
      br label %loop
    loop:
      %k = phi i64 [0, %outer], [%next, %loop]
      %sum = phi float [%start, %outer], [%grown, %loop]
      %at = getelementptr float, ptr %row, i64 %k
      %number = load float, ptr %at
      %grown = fadd float %sum, %number
      %next = add nsw i64 %k, 1
      %again = icmp slt i64 %next, %length
      br i1 %again, label %loop, label %latch
    latch:
      %next_round = add i32 %round, 1
      %more = icmp slt i32 %next_round, %n
      br i1 %more, label %outer, label %done
    done:
      store float %grown, ptr %place
      ret void)");
  EXPECT_THAT(program.vectorised(), HasSubstr("load <4 x float>"));
}

TEST(FloatingExtremes, GetACopyOfTheirLoopInAnyOrderUnlessATieTakesTheLater) {
  const auto with = [](const std::string& predicate) {
    const Program program(R"(br label %loop
      loop:
        %k = phi i32 [0, %entry], [%next, %loop]
        %best = phi float [1.0, %entry], [%better, %loop]
        %at = getelementptr float, ptr %in, i32 %k
        %number = load float, ptr %at
        %wins = fcmp )" + predicate +
                          R"( float %number, %best
        %better = select i1 %wins, float %number, float %best
        %next = add nuw nsw i32 %k, 1
        %again = icmp slt i32 %next, %n
        br i1 %again, label %loop, label %done
      done:
        store float %better, ptr %place
        ret void)");
    cpu::free_floating_extremes(program.function());
    return program.text();
  };
  EXPECT_THAT(with("ogt"), HasSubstr("nnan nsz float @llvm.maxnum"));
  EXPECT_THAT(with("olt"), HasSubstr("nnan nsz float @llvm.minnum"));
  EXPECT_THAT(with("oge"), Not(HasSubstr("nnan")));
}

TEST(RepeatedLoads, AreThoseThatTheirLoopCannotChange) {
  for (const bool writes : {false, true}) {
    const Analysed program(R"(%at = getelementptr i32, ptr %in, i32 %x
        br label %loop
      loop:
        %k = phi i32 [0, %entry], [%next, %loop]
        %same = load i32, ptr %at
        )" + std::string(writes ? "store i32 %k, ptr %place" : "") +
                           R"(
        %next = add i32 %k, 1
        %again = icmp slt i32 %next, %n
        br i1 %again, label %loop, label %done
      done: ret void)");
    const llvm::TargetLibraryInfoImpl library(llvm::Triple{});
    const llvm::TargetLibraryInfo library_info(library);
    llvm::AAResults aliases(library_info);
    mark_repeated_loads(program.nesting, program.uniformity, aliases);
    EXPECT_EQ(loop_that_repeats(program.named("same"), program.nesting.loops()) == nullptr, writes);
  }
}

TEST(Cost, ALatencyBoundLoopGetsSeveralVectorsUnlessThereAreFewSteps) {
  for (const auto [most_lanes, vectors] : {std::pair(128U, 4U), std::pair(16U, 1U)}) {
    const Width width =
        llvm::cantFail(vectorise(Program(loop_until("%x")).function(), {avx512, {}, most_lanes}));
    EXPECT_EQ(width.lanes, 16U);
    EXPECT_EQ(width.vectors, vectors);
  }
}

TEST(Refusals, EachHasItsReason) {
  const auto reason = [](const std::string& body) { return Program(body).vectorised({avx512}); };
  EXPECT_EQ(reason("%y = call i32 @outside(i32 %x)  ret void"), "that is estimated to be no faster");
  EXPECT_EQ(reason("%y = sitofp i32 %x to x86_fp80  ret void"),
            "no vector holds its values of type `long double`");
  EXPECT_EQ(reason("%array = alloca i32, i32 %n  ret void"), "it has an array of variable length");
  EXPECT_THAT(reason(with_array("100000")), HasSubstr("too much stack"));
  std::string long_body;
  for (int k = 0; k < 10'000; ++k) long_body += "mul i32 %x, %x\n";
  EXPECT_EQ(reason(long_body + "ret void"), "its vector code would take too long to compile");
}

TEST(WidenMasks, AMaskGoesRoundALoopAsWideAsItsLanes) {
  const Program program(R"(
      %start = load <8 x float>, ptr %in
      br label %loop
    loop:
      %active = phi <8 x i1> [splat (i1 true), %entry], [%still, %loop]
      %value = phi <8 x float> [%start, %entry], [%next, %loop]
      %square = fmul <8 x float> %value, %value
      %next = select <8 x i1> %active, <8 x float> %square, <8 x float> %value
      %small = fcmp olt <8 x float> %next, splat (float 4.0)
      %still = and <8 x i1> %active, %small
      %bits = bitcast <8 x i1> %still to i8
      %any = icmp ne i8 %bits, 0
      br i1 %any, label %loop, label %exit
    exit:
      store <8 x float> %next, ptr %out
      ret void)");
  cpu::widen_masks(program.function(), 256);
  EXPECT_THAT(program.text(), AllOf(HasSubstr("phi <8 x i32>"), Not(HasSubstr("phi <8 x i1>"))));
}

TEST(ForwardBest, TheBestValueIsNotReadAgainUnlessTheLoopWrites) {
  const auto forwarded = [](const std::string& write) {
    const Program program(R"(
        %is_short = icmp slt i32 %n, 2
        br i1 %is_short, label %exit, label %loop
      loop:
        %at = phi ptr [%source, %entry], [%next, %loop]
        %best = phi ptr [%source, %entry], [%better, %loop]
        %most = phi i32 [%x, %entry], [%more, %loop]
        %next = getelementptr i32, ptr %at, i64 1
        %value = load i32, ptr %next
        %wins = icmp sgt i32 %value, %most
        %better = select i1 %wins, ptr %next, ptr %best
        %more = select i1 %wins, i32 %value, i32 %most
        )" + write + R"(
        %ends = icmp eq ptr %next, %out
        br i1 %ends, label %exit, label %loop
      exit:
        %found = phi ptr [%source, %entry], [%better, %loop]
        %result = load i32, ptr %found
        store i32 %result, ptr %place
        ret void)");
    forward_best_values(*program.function().getParent());
    return program.text();
  };
  EXPECT_THAT(forwarded(""), Not(HasSubstr("load i32, ptr %found")));
  EXPECT_THAT(forwarded("store i32 0, ptr %place"), HasSubstr("load i32, ptr %found"));
}

}  // namespace
}  // namespace lambdajit::vectorise
