//! SVG figures: build each [`Panel`] layer by layer, then [`save`] them side by side.
//!
//! Data are thinned or binned as they are drawn, so a figure stays under 2 MB at any size.

mod axis;
mod draw;
mod reduce;

use std::borrow::Borrow;
use std::path::Path;

use gaussproc::Prediction;
use gaussproc::ndarray::{Array1, Array2};
use plotters::style::RGBColor;

use super::Result;

pub type Colour = RGBColor;
pub const BLUE: Colour = RGBColor(0, 114, 178);
pub const ORANGE: Colour = RGBColor(213, 94, 0);
pub const GREEN: Colour = RGBColor(0, 158, 115);
pub const PURPLE: Colour = RGBColor(170, 90, 160);
pub const YELLOW: Colour = RGBColor(230, 159, 0);
pub const GREY: Colour = RGBColor(90, 90, 90);
/// Colours that stay distinct to colour-blind readers.
pub const COLOURS: [Colour; 5] = [BLUE, ORANGE, GREEN, PURPLE, YELLOW];

/// The least and greatest value along an axis.
pub type Range = (f64, f64);
type Point = (f64, f64);

/// A sequence of numbers: a reference to a slice, `Vec` or ndarray, or an iterator.
pub trait Numbers: IntoIterator<Item: Borrow<f64>> + Sized {
    fn numbers(self) -> impl Iterator<Item = f64> {
        self.into_iter().map(|number| *number.borrow())
    }
}

impl<T: IntoIterator<Item: Borrow<f64>>> Numbers for T {}

/// `count` evenly spaced numbers, both ends included.
pub fn grid((from, to): Range, count: usize) -> Array1<f64> {
    Array1::linspace(from, to, count)
}

enum Shape {
    Lines(Vec<Vec<Point>>),
    Points(Vec<Point>),
    /// The lower and the upper edge, and the opacity.
    Band(Vec<Point>, Vec<Point>, f64),
}

struct Layer {
    shape: Shape,
    colour: Colour,
    /// The width of a line or the radius of a point, in pixels.
    size: f64,
    label: Option<String>,
}

struct HeatMap {
    values: Array2<f64>,
    label: String,
}

/// One pair of axes. Later layers are drawn over earlier ones.
#[derive(Default)]
pub struct Panel {
    title: String,
    x: axis::Axis,
    y: axis::Axis,
    heat_map: Option<HeatMap>,
    colour_range: Option<Range>,
    layers: Vec<Layer>,
}

impl Panel {
    /// An empty panel with a title and the labels of its axes.
    pub fn new(title: impl Into<String>, x: &str, y: &str) -> Self {
        let mut panel = Self {
            title: title.into(),
            ..Self::default()
        };
        panel.x.label = x.into();
        panel.y.label = y.into();
        panel
    }

    /// Shows x, in days since 1970, as dates.
    pub fn x_dates(mut self) -> Self {
        self.x.dates = true;
        self
    }

    pub fn y_dates(mut self) -> Self {
        self.y.dates = true;
        self
    }

    /// Shows y = 0, 1, 2 and so on as these `names`, from the top down. Long ones are cut.
    pub fn y_names(mut self, names: Vec<String>) -> Self {
        self.y.names = names
            .iter()
            .map(|name| name.chars().take(24).collect())
            .collect();
        self.y_range((names.len() as f64 - 0.5, -0.5))
    }

    /// Fixes the range of x, which otherwise covers the data.
    pub fn x_range(mut self, range: Range) -> Self {
        self.x.range = Some(range);
        self
    }

    pub fn y_range(mut self, range: Range) -> Self {
        self.y.range = Some(range);
        self
    }

    /// Fixes the range of a heat map's colours.
    pub fn colour_range(mut self, range: Range) -> Self {
        self.colour_range = Some(range);
        self
    }

    /// Puts the latest layer in the legend.
    pub fn label(mut self, label: impl Into<String>) -> Self {
        self.layers
            .last_mut()
            .expect("a label follows a layer")
            .label = Some(label.into());
        self
    }

    /// Sets the latest layer's line width or point radius, in pixels.
    pub fn size(mut self, size: f64) -> Self {
        self.layers.last_mut().expect("a size follows a layer").size = size;
        self
    }

    pub fn line(self, x: impl Numbers, y: impl Numbers, colour: Colour) -> Self {
        self.layer(Shape::Lines(vec![zip(x, y)]), colour)
    }

    /// A thin line for each row of `draws`, in turn of `colours`.
    pub fn draws(self, x: &Array1<f64>, draws: &Array2<f64>, colours: &[Colour]) -> Self {
        let coloured = draws.outer_iter().zip(colours.iter().cycle());
        coloured.fold(self, |panel, (draw, colour)| {
            panel.line(x, draw, *colour).size(1.0)
        })
    }

    pub fn points(self, x: impl Numbers, y: impl Numbers, colour: Colour) -> Self {
        self.layer(Shape::Points(zip(x, y)), colour)
    }

    pub fn band(
        self,
        x: &Array1<f64>,
        lower: impl Numbers,
        upper: impl Numbers,
        colour: Colour,
    ) -> Self {
        self.layer(Shape::Band(zip(x, lower), zip(x, upper), 0.22), colour)
    }

    /// The mean, with bands of one and two standard deviations.
    pub fn prediction(mut self, x: &Array1<f64>, prediction: &Prediction, colour: Colour) -> Self {
        let mean = &prediction.mean;
        let deviation = prediction.deviation();
        for (width, opacity) in [(2.0, 0.15), (1.0, 0.25)] {
            let reach = width * &deviation;
            let band = Shape::Band(zip(x, mean - &reach), zip(x, mean + &reach), opacity);
            self = self.layer(band, colour).label(format!("±{width}σ"));
        }
        self.line(x, mean, colour).label("mean")
    }

    /// Fills the panel, under the other layers. `values[(i, j)]` belongs to the j-th x and the i-th
    /// y of an even [`grid`] over each range. NaN leaves a gap, and `label` names the colour bar.
    pub fn heat_map(mut self, x: Range, y: Range, values: Array2<f64>, label: &str) -> Self {
        self.heat_map = Some(HeatMap {
            values,
            label: label.into(),
        });
        self.x_range(x).y_range(y)
    }

    /// The lines where `values`, laid out as for [`Self::heat_map`], cross each of the `levels`.
    pub fn contours(
        self,
        x: Range,
        y: Range,
        values: &Array2<f64>,
        levels: &[f64],
        colour: Colour,
    ) -> Self {
        let lines = levels
            .iter()
            .flat_map(|&level| reduce::contour(x, y, values, level));
        self.layer(Shape::Lines(lines.collect()), colour)
    }

    fn layer(mut self, shape: Shape, colour: Colour) -> Self {
        self.layers.push(Layer {
            shape,
            colour,
            size: 1.7,
            label: None,
        });
        self
    }
}

fn zip(x: impl Numbers, y: impl Numbers) -> Vec<Point> {
    let finite = |(x, y): &Point| x.is_finite() && y.is_finite();
    x.numbers().zip(y.numbers()).filter(finite).collect()
}

/// Writes `rows` of panels to `target/figures/NAME.svg`, and says so.
pub fn save(name: &str, rows: &[&[Panel]]) -> Result {
    save_sized(name, (1000, 360 * rows.len() as u32), rows)
}

/// [`save`], with a width and height in pixels.
pub fn save_sized(name: &str, size: (u32, u32), rows: &[&[Panel]]) -> Result {
    let checkout = Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2);
    let folder = checkout
        .unwrap_or(Path::new("."))
        .join("target")
        .join("figures");
    let path = folder.join(format!("{name}.svg"));
    let svg = draw::svg(size, rows)?;
    (std::fs::create_dir_all(&folder).and_then(|()| std::fs::write(&path, svg)))
        .map_err(|error| format!("cannot write {}: {error}", path.display()))?;
    println!("figure: {}", path.display());
    Ok(())
}
