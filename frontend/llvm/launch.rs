//! The launch that runs take a function to be part of.
//!
//! LLVM's passes rely on how a GPU starts a kernel: a lane's number is below the size of its group, and that of a group
//! below their count. In a world that broke this, a right result would differ.

use super::semantics::ranges;
use super::{Definition, Module};
use crate::frontend::ir::{Check, Launch};

/// Along x, y and z. The size only holds if the function asks for no other.
const GROUP_SIZE: [u64; 3] = [16, 4, 2];
const GROUP_COUNT: [u64; 3] = [5, 3, 2];

impl Module<'_> {
    pub fn launch(&self, definition: &Definition<'_>) -> Launch {
        let mut launch = Launch::default();
        for (name, header) in self.dialect.contents.globals.iter().filter(|global| global.0.starts_with("llvm.")) {
            let result = header.split('@').next().and_then(|result| result.split_once("range(")?.1.split_once(')'));
            if let Some(Check::Ranges(ranges)) = result.map(|range| ranges(range.0))
                && let [(low, high)] = ranges[..]
            {
                launch.results.extend((low < high).then(|| (name.to_string(), low..high)));
            }
        }
        let (mut arguments, mut packet) = (Vec::new(), Vec::new());
        for (axis, (size, count)) in (0..).zip(self.group_size(definition).into_iter().zip(GROUP_COUNT)) {
            let letter = ["x", "y", "z"][axis as usize];
            launch.results.insert(format!("llvm.amdgcn.workitem.id.{letter}"), 0..size);
            launch.results.insert(format!("llvm.amdgcn.workgroup.id.{letter}"), 0..count);
            // The count of groups, their size, and the lanes that are left over.
            arguments.extend([(4 * axis, 4, count), (12 + 2 * axis, 2, size), (18 + 2 * axis, 2, 0)]);
            // The size of a group, and that of the grid.
            packet.extend([(4 + 2 * axis, 2, size), (12 + 4 * axis, 4, size * count)]);
        }
        launch.tables.insert("llvm.amdgcn.implicitarg.ptr".to_owned(), arguments);
        launch.tables.insert("llvm.amdgcn.dispatch.ptr".to_owned(), packet);
        launch
    }

    fn group_size(&self, definition: &Definition<'_>) -> [u64; 3] {
        let header = &self.source.text[definition.header.clone()];
        let required = || {
            let node = header.split_once("!reqd_work_group_size ")?.1.split(' ').next()?;
            let words = self.dialect.metadata.0.get(node)?.split([' ', ',', '}']);
            words.flat_map(str::parse::<u16>).map(|size| u64::from(size.max(1))).collect::<Vec<_>>().try_into().ok()
        };
        let most = |attribute: &str| {
            let bounds = attribute.strip_prefix("\"amdgpu-flat-work-group-size\"=")?;
            bounds.trim_matches('"').split_once(',')?.1.parse::<u16>().ok().map(u64::from)
        };
        let groups = header.split(' ').filter(|word| word.starts_with('#'));
        let most = groups.flat_map(|group| self.dialect.contents.group(group)).find_map(most);
        let small = most.filter(|most| (1..GROUP_SIZE.iter().product()).contains(most)).map(|most| [most, 1, 1]);
        required().or(small).unwrap_or(GROUP_SIZE)
    }
}
