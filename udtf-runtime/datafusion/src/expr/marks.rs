//! Calls that give their argument back, and are there only for what the planner sees.

use arrow::array::new_null_array;
use arrow::datatypes::DataType;
use datafusion::logical_expr::Expr;
use udtf_common::Result;

use super::kernel::{DICTIONARY, Kernel};
use super::operand::Operand;

pub static KERNELS: &[&Kernel] = &[&PARENTHESES, &OPAQUE, &EVENT_TIME, &FIRST_ARGUMENT, &NON_CONSTANT, &DICTIONARY];

/// DataFusion tells aggregates apart by their names, which have no parentheses.
pub static PARENTHESES: Kernel = mark("PARENTHESES").simplified_by(unmarked);
/// Keeps the optimizer from combining a condition with another.
pub static OPAQUE: Kernel = mark("OPAQUE");
/// The column of a table's watermark.
pub static EVENT_TIME: Kernel = mark("EVENT_TIME").simplified_by(unmarked);
/// Returns its first argument. The others are computed, and count in what the optimizer knows of the result.
pub static FIRST_ARGUMENT: Kernel = mark("FIRST_ARGUMENT");
/// A NULL that the optimizer does not take for a constant.
pub static NON_CONSTANT: Kernel = Kernel::new("NON_CONSTANT", |args| Ok(new_null_array(&args.result, args.rows)))
    .returning(|| DataType::Boolean)
    .volatile()
    .total();

const fn mark(name: &'static str) -> Kernel {
    Kernel::new(name, |args| args.array(0)).total().keeping_not_null()
}

fn unmarked(arguments: &[Expr]) -> Option<Expr> {
    arguments.first().cloned()
}

impl Operand {
    /// The call of a kernel that keeps the type of its one argument.
    pub fn marked(self, mark: &'static Kernel) -> Result<Self> {
        let ty = self.ty.clone();
        mark.call([self], &ty)
    }
}
