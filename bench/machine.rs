//! Counts AMDGPU assembly.

use serde::{Deserialize, Serialize};

/// Sums over the functions of a module.
#[derive(Clone, Copy, Default, Debug, Serialize, Deserialize)]
#[serde(default)]
pub struct Machine {
    pub instructions: usize,
    pub branches: usize,
    pub mask_operations: usize,
    pub registers: usize,
    /// The waves that fit, summed over the kernels; and how many kernels those are.
    pub occupancy: usize,
    pub kernels: usize,
}

impl Machine {
    pub fn of(assembly: &str) -> Machine {
        let mut machine = Machine::default();
        for line in assembly.lines() {
            let figure = |name: &str| line.strip_prefix(name)?.trim().parse::<usize>().ok();
            machine.registers += figure("; NumVgprs:").unwrap_or(0);
            machine.occupancy += figure("; Occupancy:").unwrap_or(0);
            machine.kernels += usize::from(figure("; Occupancy:").is_some());
            let Some(instruction) = line.strip_prefix('\t').filter(|rest| rest.starts_with(char::is_lowercase)) else {
                continue;
            };
            let (opcode, operands) = instruction.split_once(' ').unwrap_or((instruction, ""));
            machine.instructions += 1;
            machine.branches += usize::from(opcode.starts_with("s_cbranch"));
            machine.mask_operations += usize::from(
                opcode.contains("saveexec") || opcode.starts_with("v_cmpx") || operands.starts_with("exec"),
            );
        }
        machine
    }

    pub fn plus(self, other: Machine) -> Machine {
        Machine {
            instructions: self.instructions + other.instructions,
            branches: self.branches + other.branches,
            mask_operations: self.mask_operations + other.mask_operations,
            registers: self.registers + other.registers,
            occupancy: self.occupancy + other.occupancy,
            kernels: self.kernels + other.kernels,
        }
    }
}
