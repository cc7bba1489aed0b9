//! Integrals over one latent value, of a product of two factors that may differ in place and in
//! width.

/// The positive nodes of Gauss and Legendre's eight-point rule, with their weights.
const RULE: [(f64, f64); 4] = [
    (0.183_434_642_495_649_8, 0.362_683_783_378_362),
    (0.525_532_409_916_329, 0.313_706_645_877_887_3),
    (0.796_666_477_413_626_7, 0.222_381_034_453_374_5),
    (0.960_289_856_497_536_3, 0.101_228_536_290_376_3),
];

/// A panel whose ends are both this many nats under the peak is left out.
const NEGLIGIBLE: f64 = 60.0;

/// ln ∫ exp(`integrand`), given the centre and width of each factor. Panels start narrow at each
/// centre and at the peak between them, and widen outwards, far enough for the tails of Student's
/// t.
pub(super) fn log_integral(
    integrand: &dyn Fn(f64) -> f64,
    [first, second]: [(f64, f64); 2],
) -> f64 {
    let width = first.1.min(second.1);
    let mut left = first.0.min(second.0);
    let mut right = first.0.max(second.0);
    for _ in 0..100 {
        let third = (right - left) / 3.0;
        if third < width {
            break;
        }
        // Where both vanish, a factor that is a step has not yet risen.
        if integrand(left + third) <= integrand(right - third) {
            left += third
        } else {
            right -= third
        }
    }
    let mut edges = Vec::new();
    for ((centre, width), count) in [
        (first, 6),
        (second, 32),
        (
            (0.5 * (left + right), width),
            if right - left < (first.0 - second.0).abs() {
                6
            } else {
                0
            },
        ),
    ] {
        let reaches = std::iter::successors(Some(0.0), |reach: &f64| {
            Some((2.0 * reach).max(reach + 1.0))
        });
        edges.extend(
            reaches
                .take(count)
                .flat_map(|reach| [centre - reach * width, centre + reach * width]),
        );
    }
    edges.sort_unstable_by(f64::total_cmp);
    edges.dedup();
    let heights = Vec::from_iter(edges.iter().map(|&edge| integrand(edge)));
    let peak = heights.iter().fold(f64::MIN, |top, height| height.max(top));
    let mut total = 0.0;
    for (ends, heights) in edges.windows(2).zip(heights.windows(2)) {
        if heights[0].max(heights[1]) > peak - NEGLIGIBLE {
            let middle = 0.5 * (ends[0] + ends[1]);
            let half = 0.5 * (ends[1] - ends[0]);
            let at = |node: f64| (integrand(middle + half * node) - peak).exp();
            total += half
                * RULE
                    .iter()
                    .map(|&(node, weight)| weight * (at(node) + at(-node)))
                    .sum::<f64>();
        }
    }
    peak + total.ln()
}
