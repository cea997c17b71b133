// Finds eqflow its place in LLVM's pipelines.
//
// LLVM tells a plug-in when it starts to build a code generator: in clang, in llc and in a linker. For AMDGPU,
// eqflow belongs in the middle of that, in place of the structuring passes. So the plug-in stands between the
// target and its pass manager, and holds those passes back. They run only on the functions that eqflow leaves
// unfinished. For other targets, eqflow is the code generator's first pass.

#include "eqflow.h"
#include "shim.h"

#include <llvm/Analysis/TargetTransformInfo.h>
#include <llvm/Analysis/UniformityAnalysis.h>
#include <llvm/CodeGen/TargetPassConfig.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/IntrinsicsAMDGPU.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/PassManager.h>
#include <llvm/PassInfo.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Plugins/PassPlugin.h>
#include <llvm/Target/RegisterTargetPassConfigCallback.h>
#include <llvm/Target/TargetMachine.h>

#include <atomic>
#include <cerrno>

using namespace llvm;

namespace {

constexpr StringLiteral Structuring[] = {"amdgpu-unify-divergent-exit-nodes", "fix-irreducible", "unify-loop-exits", "structurizecfg"};

std::string environmentOptions() {
  const char *Options = std::getenv("EQFLOW_OPTIONS");
  return Options ? Options : "";
}

/// Says so when the process ends, if eqflow was loaded for nothing.
struct Witness {
  /// eqflow has run, or has seen a module that is none of its business.
  std::atomic<bool> IsSettled = false;
  std::atomic<bool> SawOptimiser = false;

  ~Witness() {
    // One of clang's jobs that neither optimises nor makes code only hands bitcode on to another.
    if (IsSettled || (!SawOptimiser && StringRef(program_invocation_short_name).contains("clang")))
      return;
    std::fputs(SawOptimiser ? "warning: eqflow did not run, since no machine code is made here. If the linker makes it, give the "
                              "plug-in to the linker instead: -Xoffload-linker --load-pass-plugin=FILE\n"
                            : "warning: eqflow did not run: it needs the whole of llc's default pipeline, or `eqflow` in -passes\n",
               stderr);
  }
} Seen;

bool concerns(const Triple &Target) {
  bool Concerns = eqflow_concerns(environmentOptions().c_str(), Target.str().c_str());
  if (!Concerns)
    Seen.IsSettled = true;
  return Concerns;
}

std::vector<Function *> runEqflow(Module &M, const std::string &Options) {
  Seen.IsSettled = true;
  return eqflow::optimise(M, Options);
}

/// AMDGPU's GlobalISel makes a lane mask of every frozen `i1`. A uniform branch on it then reads the bit of lane 0, which may
/// be off. So a uniform one is frozen as a word. `readfirstlane` keeps the combiner from moving the freeze back to the flag.
struct FrozenFlags : FunctionPass {
  static inline char ID = 0;
  TargetMachine &Target;

  explicit FrozenFlags(TargetMachine &Target) : FunctionPass(ID), Target(Target) {}
  StringRef getPassName() const override { return "eqflow's frozen flags"; }
  void getAnalysisUsage(AnalysisUsage &Usage) const override { Usage.addRequired<UniformityInfoWrapperPass>(); }

  bool runOnFunction(Function &F) override {
    // The selector is only chosen after this pass has been added.
    if (!Target.Options.EnableGlobalISel)
      return false;
    const UniformityInfo &Uniformity = getAnalysis<UniformityInfoWrapperPass>().getUniformityInfo();
    bool HasTokens = any_of(instructions(F), IsaPred<ConvergenceControlInst>);
    SmallVector<Instruction *> Flags;
    for (Instruction &I : instructions(F))
      if (isa<FreezeInst>(I) && I.getType()->isIntegerTy(1) && Uniformity.isUniform(&I))
        Flags.push_back(&I);
    for (Instruction *Flag : Flags) {
      IRBuilder<> Builder(Flag);
      SmallVector<OperandBundleDef> Token;
      if (HasTokens)
        Token.emplace_back("convergencectrl", Builder.CreateIntrinsic(Intrinsic::experimental_convergence_anchor, {}));
      Value *Wide = Builder.CreateZExt(Flag->getOperand(0), Builder.getInt32Ty());
      Function *Read = Intrinsic::getOrInsertDeclaration(F.getParent(), Intrinsic::amdgcn_readfirstlane, Wide->getType());
      Flag->replaceAllUsesWith(Builder.CreateIsNotNull(Builder.CreateFreeze(Builder.CreateCall(Read, Wide, Token))));
      Flag->eraseFromParent();
    }
    return !Flags.empty();
  }
};

/// eqflow in a code generator, with the passes that it stands in for.
struct Structurer : ModulePass {
  static inline char ID = 0;
  TargetMachine &Target;
  std::vector<std::unique_ptr<Pass>> HeldBack;

  explicit Structurer(TargetMachine &Target) : ModulePass(ID), Target(Target) {}
  StringRef getPassName() const override { return "eqflow"; }

  bool runOnModule(Module &M) override {
    std::vector<Function *> Unfinished = runEqflow(M, environmentOptions());
    legacy::FunctionPassManager Fallback(&M);
    Fallback.add(createTargetTransformInfoWrapperPass(Target.getTargetIRAnalysis()));
    for (std::unique_ptr<Pass> &P : HeldBack)
      Fallback.add(P.release());
    Fallback.doInitialization();
    for (Function *F : Unfinished)
      Fallback.run(*F);
    Fallback.doFinalization();
    return true;
  }
};

/// Takes the passes that a target adds. It is a pass itself only so that the real pass manager owns it.
class Interceptor : public legacy::PassManagerBase, public ImmutablePass {
  TargetMachine &Target;
  legacy::PassManagerBase &Passes;
  Structurer *Own = nullptr;

public:
  static inline char ID = 0;
  Interceptor(TargetMachine &Target, legacy::PassManagerBase &Passes) : ImmutablePass(ID), Target(Target), Passes(Passes) {}
  StringRef getPassName() const override { return "eqflow's place"; }

  void add(Pass *P) override {
    const PassInfo *Info = Pass::lookupPassInfo(P->getPassID());
    if (!Info || !is_contained(Structuring, Info->getPassArgument()))
      return Passes.add(P);
    if (!Own) {
      Passes.add(Own = new Structurer(Target));
      Passes.add(new FrozenFlags(Target));
    }
    Own->HeldBack.emplace_back(P);
  }
};

// `TargetPassConfig` can only replace passes that are added by their ids, which the structuring passes are not, and its
// pass manager is private. An explicit instantiation may name a private member.
legacy::PassManagerBase *&passManagerOf(TargetPassConfig &Config);
template <legacy::PassManagerBase *TargetPassConfig::*Member> struct Accessor {
  friend legacy::PassManagerBase *&passManagerOf(TargetPassConfig &Config) { return Config.*Member; }
};
template struct Accessor<&TargetPassConfig::PM>;

RegisterTargetPassConfigCallback OnCodeGenerator([](TargetMachine &Target, legacy::PassManagerBase &Passes, TargetPassConfig *Config) {
  eqflow::keepOutOfCache();
  if (!concerns(Target.getTargetTriple()))
    return;
  if (Target.getTargetTriple().isAMDGCN()) {
    auto *Own = new Interceptor(Target, Passes);
    Passes.add(Own);
    passManagerOf(*Config) = Own;
  } else if (!TargetPassConfig::hasLimitedCodeGenPipeline()) {
    // A pipeline that starts late may have machine code for its input.
    Passes.add(new Structurer(Target));
  }
});

/// DirectX builds its code generator in a way of its own.
bool beforeCodeGenerator(Module &M, TargetMachine &Target, CodeGenFileType, raw_pwrite_stream &) {
  if (Target.getTargetTriple().isDXIL() && concerns(Target.getTargetTriple()))
    runEqflow(M, environmentOptions());
  return false;
}

/// `eqflow<…>` in a pipeline of `opt`.
struct Explicit : PassInfoMixin<Explicit> {
  std::string Options;
  PreservedAnalyses run(Module &M, ModuleAnalysisManager &) {
    runEqflow(M, Options);
    return PreservedAnalyses::none();
  }
  static bool isRequired() { return true; }
};

/// Notes what the optimiser has worked on, in case no code generator follows.
struct Lookout : PassInfoMixin<Lookout> {
  PreservedAnalyses run(Module &M, ModuleAnalysisManager &) {
    Seen.SawOptimiser = concerns(M.getTargetTriple());
    return PreservedAnalyses::all();
  }
  static bool isRequired() { return true; }
};

/// `target=amdgpu;rules=a<b;c>+d` as `'--target=amdgpu' '--rules=a<b;c>,d'`. A pipeline cannot hold commas there.
std::string asFlags(StringRef Parameters) {
  std::string Flags, Word;
  int Depth = 0;
  for (char C : (Parameters + ";").str()) {
    Depth += (C == '<') - (C == '>');
    if (C != ';' || Depth > 0)
      Word += C == '+' ? "," : C == '\'' ? "'\\''" : std::string(1, C);
    else if (!Word.empty())
      Flags += " '--" + std::exchange(Word, "") + "'";
  }
  return Flags;
}

void registerPass(PassBuilder &Builder) {
  Builder.registerOptimizerLastEPCallback([](ModulePassManager &Passes, OptimizationLevel, ThinOrFullLTOPhase) { Passes.addPass(Lookout()); });
  Builder.registerPipelineParsingCallback([](StringRef Name, ModulePassManager &Passes, ArrayRef<PassBuilder::PipelineElement>) {
    if (!Name.consume_front("eqflow") || !(Name.empty() || (Name.consume_front("<") && Name.consume_back(">"))))
      return false;
    Passes.addPass(Explicit{{}, environmentOptions() + asFlags(Name)});
    return true;
  });
}

/// A wrong option is an error wherever the plug-in is loaded, even if it will not run.
void checkOptions() {
  std::string Options = environmentOptions();
  if (Options.empty())
    return;
  eqflow_result *Result = eqflow_check(Options.c_str());
  if (Result->error) {
    std::fprintf(stderr, "error: eqflow: %s\n", Result->error);
    std::_Exit(1);
  }
  eqflow_free(Result);
}

} // namespace

extern "C" PassPluginLibraryInfo eqflow_plugin_info() {
  checkOptions();
  return {LLVM_PLUGIN_API_VERSION, "eqflow", "0.1.0", registerPass, beforeCodeGenerator};
}
