//! The properties that every kernel must have.

mod covariances;
mod gradients;
mod statements;
mod trial;

use super::compose::Term;
use super::contract::Kernel;
use super::expression::Expression;
use crate::error::{Error, Result};
use trial::{SETUPS, Trial};

/// Tests `kernel` on points with this many `columns`, as the built-in kernels are tested.
///
/// Each kernel within it, and then the whole, must:
///
/// - overwrite its output in [`Kernel::covariance`], and add to it in [`Kernel::gradient`];
/// - be finite, with finite gradients, on equal points too;
/// - be symmetric and positive semi-definite;
/// - give the same for a pair of points whether they come zipped or in a grid;
/// - scale with its variances;
/// - have gradients that match finite differences, by each free parameter and, if it declares
///   them, by input;
/// - have the covariances that its state-space form, its spectrum and its jet imply, if it states
///   them. A spectrum is sampled, so it is known to about 1 % of the variance.
///
/// The trials are always the same. They use values near the given ones, within their bounds, and
/// points with positive coordinates that reach over a few length scales. Passing them is good
/// evidence, not proof.
///
/// **Cost:** a fixed set of trials for each kernel within it, with finite differences for each free parameter. A
/// spectrum is sampled with 65,536 features.
///
/// ```
/// use gaussproc::kernel::{Function, check};
///
/// check(Function::new("brownian", |a, b, _| a[0].min(b[0])), 1)?;
///
/// let error = check(Function::new("largest", |a, b, _| a[0].max(b[0])), 1).unwrap_err();
/// assert!(error.to_string().contains("`largest` is not positive semi-definite"));
/// # Ok::<(), gaussproc::Error>(())
/// ```
///
/// # Errors
/// [`Error::InvalidArgument`], which names the first property that fails and the kernel or
/// parameter at fault.
pub fn check(kernel: impl Kernel, columns: usize) -> Result<()> {
    check_term(&Term::new(kernel), columns)
}

fn check_term(term: &Term, columns: usize) -> Result<()> {
    if columns == 0 {
        return Err(Error::argument("columns", "is 0", "give at least one"));
    }
    let (expression, parameters) = Expression::new(term, columns)?;
    parameters.check()?;
    // One at a time first, since the rest of a sum can hide a term that is not a covariance.
    let leaves = expression.whole.leaves().into_iter();
    let alone = leaves.map(|leaf| (leaf.name.as_str(), expression.whole.only(leaf.index)));
    for (name, node) in alone.chain([(term.name(), expression.whole.clone())]) {
        for setup in SETUPS {
            let trial = Trial::new(name, &node, &parameters, columns, setup);
            trial.check_covariances()?;
            trial.check_gradients()?;
            trial.check_statements()?;
        }
    }
    Ok(())
}
