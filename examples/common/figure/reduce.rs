//! Turns data of any size into a bounded number of marks.

use std::collections::HashSet;

use gaussproc::ndarray::{Array2, s};

use super::{Point, Range, grid};

/// About `limit` points at most: the ends, and the lowest and highest point of each stretch.
pub fn thin_line(points: &[Point], limit: usize) -> Vec<Point> {
    if points.len() <= limit {
        return points.to_vec();
    }
    let mut kept = vec![points[0]];
    for stretch in points.chunks(points.len().div_ceil(limit.div_ceil(2))) {
        let by_height = |a: &usize, b: &usize| stretch[*a].1.total_cmp(&stretch[*b].1);
        let all = 0..stretch.len();
        let mut extremes = [all.clone().min_by(by_height), all.max_by(by_height)];
        extremes.sort_unstable();
        kept.extend(extremes.into_iter().flatten().map(|i| stretch[i]));
    }
    kept.extend(points.last());
    kept
}

/// One point in each square of the finest mesh that leaves at most `limit`, so that outliers stay.
pub fn thin_points(mut pixels: Vec<Point>, limit: usize) -> Vec<Point> {
    let mut mesh = 1.0;
    while pixels.len() > limit {
        let mut seen = HashSet::new();
        pixels.retain(|(x, y)| seen.insert(((x / mesh) as i32, (y / mesh) as i32)));
        mesh *= 1.3;
    }
    pixels
}

/// The means of the finite values in at most `limit` blocks.
pub fn bin(values: &Array2<f64>, limit: usize) -> Array2<f64> {
    let (rows, columns) = values.dim();
    let share = (limit as f64 / values.len() as f64).sqrt().min(1.0);
    let [height, width] =
        [rows, columns].map(|n| ((n as f64 * share) as usize).clamp(n.min(1), limit));
    Array2::from_shape_fn((height, width), |(i, j)| {
        let down = i * rows / height..(i + 1) * rows / height;
        let block = values.slice(s![down, j * columns / width..(j + 1) * columns / width]);
        let finite = block.iter().filter(|value| value.is_finite());
        finite.clone().sum::<f64>() / finite.count() as f64
    })
}

/// The segments of one contour, by marching squares.
pub fn contour(x: Range, y: Range, values: &Array2<f64>, level: f64) -> Vec<Vec<Point>> {
    let values = bin(values, 40_000);
    let x = grid(x, values.ncols());
    let y = grid(y, values.nrows());
    let crossing = |edge: &[(usize, usize)]| {
        let a = edge[0];
        let b = edge[1];
        let t = (level - values[a]) / (values[b] - values[a]);
        let crosses = (values[a] < level) != (values[b] < level) && t.is_finite();
        crosses.then(|| {
            (
                x[a.1] + t * (x[b.1] - x[a.1]),
                y[a.0] + t * (y[b.0] - y[a.0]),
            )
        })
    };
    let mut segments = Vec::new();
    for ((i, j), _) in values.indexed_iter().filter(|((i, j), _)| *i > 0 && *j > 0) {
        let corners = [(i, j), (i - 1, j), (i - 1, j - 1), (i, j - 1), (i, j)];
        let crossings: Vec<Point> = corners.windows(2).filter_map(crossing).collect();
        segments.extend(crossings.chunks_exact(2).map(<[Point]>::to_vec));
    }
    segments
}
