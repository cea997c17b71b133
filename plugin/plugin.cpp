// Finds eqflow its place in LLVM's pipelines.
//
// For AMDGPU, that is in the middle of the code generator, where no plug-in can add a pass. So the plug-in builds the
// code generator's pipeline itself, with a pass manager that holds LLVM's structuring passes back. They run only on
// the functions that eqflow leaves unfinished. For other targets, eqflow runs right before the code generator.
#include "eqflow.h"
#include "shim.h"

#include <llvm/Analysis/RuntimeLibcallInfo.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/Analysis/TargetTransformInfo.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/PassManager.h>
#include <llvm/PassInfo.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Plugins/PassPlugin.h>
#include <llvm/Target/TargetMachine.h>

using namespace llvm;

namespace {

constexpr StringLiteral Structuring[] = {"amdgpu-unify-divergent-exit-nodes", "fix-irreducible", "unify-loop-exits", "structurizecfg"};

std::string environmentOptions() {
  const char *Options = std::getenv("EQFLOW_OPTIONS");
  return Options ? Options : "";
}

/// In place of LLVM's structuring passes.
struct Structurer : ModulePass {
  static inline char ID = 0;
  TargetMachine &Target;
  std::vector<std::unique_ptr<Pass>> HeldBack;

  explicit Structurer(TargetMachine &Target) : ModulePass(ID), Target(Target) {}

  StringRef getPassName() const override { return "eqflow"; }

  bool runOnModule(Module &M) override {
    std::vector<Function *> Unfinished = eqflow::optimise(M, environmentOptions());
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

class Pipeline : public legacy::PassManager {
  TargetMachine &Target;
  Structurer *Own = nullptr;

public:
  explicit Pipeline(TargetMachine &Target) : Target(Target) {}

  void add(Pass *P) override {
    const PassInfo *Info = Pass::lookupPassInfo(P->getPassID());
    if (!Info || !is_contained(Structuring, Info->getPassArgument()))
      return legacy::PassManager::add(P);
    if (!Own)
      legacy::PassManager::add(Own = new Structurer(Target));
    Own->HeldBack.emplace_back(P);
  }
};

bool generateCode(Module &M, TargetMachine &Target, CodeGenFileType FileType, raw_pwrite_stream &Out) {
  const Triple &TT = Target.getTargetTriple();
  const TargetOptions &Settings = Target.Options;
  if (!eqflow_concerns(environmentOptions().c_str(), TT.str().c_str()))
    return false;
  // With split debug information there is a second output, which a plug-in is not given.
  if (!TT.isAMDGCN() || !Settings.MCOptions.SplitDwarfFile.empty()) {
    eqflow::optimise(M, environmentOptions());
    return false;
  }
  Pipeline Passes(Target);
  Passes.add(createTargetTransformInfoWrapperPass(Target.getTargetIRAnalysis()));
  Passes.add(new TargetLibraryInfoWrapperPass(TargetLibraryInfoImpl(TT, Settings.VecLib)));
  Passes.add(new RuntimeLibraryInfoWrapper(TT, Settings.ExceptionModel, Settings.FloatABIType, Settings.EABIVersion,
                                           Settings.MCOptions.ABIName, Settings.VecLib));
  if (Target.addPassesToEmitFile(Passes, Out, nullptr, FileType))
    return false;
  Passes.run(M);
  return true;
}

/// `eqflow<…>` in a pipeline of `opt`.
struct Explicit : PassInfoMixin<Explicit> {
  std::string Options;

  PreservedAnalyses run(Module &M, ModuleAnalysisManager &) {
    eqflow::optimise(M, Options);
    return PreservedAnalyses::none();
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
  Builder.registerPipelineParsingCallback([](StringRef Name, ModulePassManager &Passes, ArrayRef<PassBuilder::PipelineElement>) {
    if (!Name.consume_front("eqflow") || !(Name.empty() || (Name.consume_front("<") && Name.consume_back(">"))))
      return false;
    Passes.addPass(Explicit{{}, environmentOptions() + asFlags(Name)});
    return true;
  });
}

} // namespace

extern "C" PassPluginLibraryInfo eqflow_plugin_info() {
  return {LLVM_PLUGIN_API_VERSION, "eqflow", "0.1.0", registerPass, generateCode};
}
