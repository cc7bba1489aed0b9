//! Blocks of pairs of points.

use super::Block;

/// A block of pairs of points: every left point with every right one, or the two zipped.
///
/// Whatever has one number for each pair lists the pairs in the order of [`Self::indices`].
///
/// ```
/// use gaussproc::kernel::{Block, Pairs};
///
/// let left = Block::contiguous(&[0.0, 1.0], 2, 1);
/// let right = Block::contiguous(&[5.0, 6.0], 2, 1);
/// assert_eq!(Vec::from_iter(Pairs::grid(left, right).indices()), [(0, 0), (1, 0), (0, 1), (1, 1)]);
/// assert_eq!(Pairs::zipped(left, right).count(), 2);
/// ```
///
/// # Calls by task
///
/// | To | Call |
/// |---|---|
/// | Make one | [`grid`](Self::grid), [`zipped`](Self::zipped) |
/// | Read the points | [`left`](Self::left), [`right`](Self::right), [`columns`](Self::columns) |
/// | Go through the pairs | [`count`](Self::count), [`indices`](Self::indices) |
#[derive(Debug, Clone, Copy)]
pub struct Pairs<'a> {
    left: Block<'a>,
    right: Block<'a>,
    zipped: bool,
}

impl<'a> Pairs<'a> {
    /// Every point of `left` with every point of `right`: a column-major matrix with a row for
    /// each left point.
    ///
    /// # Panics
    /// If the blocks differ in their number of columns.
    pub fn grid(left: Block<'a>, right: Block<'a>) -> Self {
        assert_eq!(left.columns(), right.columns());
        Self {
            left,
            right,
            zipped: false,
        }
    }

    /// Point i of `left` with point i of `right`.
    ///
    /// # Panics
    /// If the blocks differ in shape.
    pub fn zipped(left: Block<'a>, right: Block<'a>) -> Self {
        assert_eq!(left.rows(), right.rows());
        Self {
            zipped: true,
            ..Self::grid(left, right)
        }
    }

    /// The left-hand points.
    #[inline]
    pub fn left(&self) -> Block<'a> {
        self.left
    }

    /// The right-hand points.
    #[inline]
    pub fn right(&self) -> Block<'a> {
        self.right
    }

    /// The number of coordinates of each point.
    #[inline]
    pub fn columns(&self) -> usize {
        self.left.columns()
    }

    /// The number of pairs.
    #[inline]
    pub fn count(&self) -> usize {
        self.left.rows() * self.run_count()
    }

    /// The left and right row of each pair, in order. The left row runs fastest.
    pub fn indices(&self) -> impl Iterator<Item = (usize, usize)> + use<> {
        let rows = self.left.rows();
        let zipped = self.zipped;
        (0..self.run_count())
            .flat_map(move |j| (0..rows).map(move |i| (i, if zipped { i } else { j })))
    }

    #[inline]
    pub(crate) fn is_zipped(&self) -> bool {
        self.zipped
    }

    #[inline]
    fn run_count(&self) -> usize {
        if self.zipped { 1 } else { self.right.rows() }
    }

    /// The same pairing of other points.
    pub(crate) fn between(self, [left, right]: [Block<'a>; 2]) -> Self {
        Self {
            left,
            right,
            ..self
        }
    }

    /// Writes to each pair the one of `values` that belongs to its right-hand point.
    pub(crate) fn spread_right(&self, values: &[f64], out: &mut [f64]) {
        if self.zipped {
            return out.copy_from_slice(values);
        }
        for (run, &value) in out.chunks_exact_mut(self.left.rows().max(1)).zip(values) {
            run.fill(value);
        }
    }

    /// Shows only the columns that [`Block::stored`] gave.
    pub(crate) fn showing(self, left: &'a [usize], right: &'a [usize]) -> Self {
        Self {
            left: self.left.showing(left),
            right: self.right.showing(right),
            ..self
        }
    }
}
