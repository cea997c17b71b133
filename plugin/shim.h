// The C++ side of the plug-in. plugin.cpp finds the place in LLVM's pipeline, optimise.cpp calls eqflow, and
// transplant.cpp puts the results into the module.
#pragma once

#include <llvm/IR/Module.h>
#include <llvm/IR/ModuleSlotTracker.h>

#include <string>
#include <vector>

namespace eqflow {

/// Optimises a module in place. Gives the functions that may not have the form that the target needs.
std::vector<llvm::Function *> optimise(llvm::Module &M, const std::string &Options);

/// Gives each of `Functions` the body that it has in `Text`, which is the module's own text with new bodies.
/// Gives those whose new body LLVM does not accept, each with the reason. They stay as they are.
std::vector<std::pair<llvm::Function *, std::string>> transplant(llvm::Module &M, llvm::StringRef Text,
                                                                 llvm::ArrayRef<llvm::Function *> Functions);

/// If a code generator is about to write an entry of ThinLTO's cache, that entry goes when the link ends.
void keepOutOfCache();

} // namespace eqflow
