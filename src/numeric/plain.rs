//! Arrays as plain lists for serde, which any other program can read. ndarray's own form has a version and a shape.

/// For an `Array1`.
pub(crate) mod list {
    use ndarray::Array1;
    use serde::{Deserialize, Deserializer, Serializer};

    pub(crate) fn serialize<S: Serializer>(values: &Array1<f64>, to: S) -> Result<S::Ok, S::Error> {
        to.collect_seq(values)
    }

    pub(crate) fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Array1<f64>, D::Error> {
        Vec::deserialize(from).map(Array1::from_vec)
    }
}

/// For a `Vec` of those.
pub(crate) mod lists {
    use ndarray::Array1;
    use serde::{Deserialize, Deserializer, Serializer};

    pub(crate) fn serialize<S: Serializer>(all: &[Array1<f64>], to: S) -> Result<S::Ok, S::Error> {
        to.collect_seq(all.iter().map(|values| values.to_vec()))
    }

    pub(crate) fn deserialize<'de, D: Deserializer<'de>>(
        from: D,
    ) -> Result<Vec<Array1<f64>>, D::Error> {
        Ok(Vec::deserialize(from)?
            .into_iter()
            .map(Array1::from_vec)
            .collect())
    }
}

/// For an `Array2`.
pub(crate) mod rows {
    use ndarray::Array2;
    use serde::{Deserialize, Deserializer, Serializer, de};

    pub(crate) fn serialize<S: Serializer>(table: &Array2<f64>, to: S) -> Result<S::Ok, S::Error> {
        to.collect_seq(table.outer_iter().map(|row| row.to_vec()))
    }

    pub(crate) fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Array2<f64>, D::Error> {
        let rows = Vec::<Vec<f64>>::deserialize(from)?;
        let columns = rows.first().map_or(0, Vec::len);
        if rows.iter().any(|row| row.len() != columns) {
            return Err(de::Error::custom("the rows differ in length"));
        }
        Array2::from_shape_vec((rows.len(), columns), rows.concat()).map_err(de::Error::custom)
    }
}
