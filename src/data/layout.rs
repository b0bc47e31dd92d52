//! Reading a host's matrix quickly, whether it lies by rows or by columns.

use ndarray::{ArrayView2, ArrayViewMut2, Axis, s};

/// The side of the squares in which a matrix is transposed.
pub(super) const TILE: usize = 16;

/// Converts a matrix of any layout into one whose rows are adjacent.
pub(super) fn convert_into<T: Copy, U: Copy + Default>(
    from: ArrayView2<T>,
    mut to: ArrayViewMut2<U>,
    convert: impl Fn(T) -> U,
) {
    // Only R's layout needs the tiles, and those leave an edge below and to the right.
    let [rows, columns] = match from.stride_of(Axis(0)) {
        1 => [from.nrows(), from.ncols()].map(|length| length / TILE * TILE),
        _ => [0, 0],
    };
    for edge in [s![rows.., ..], s![..rows, columns..]] {
        to.slice_mut(edge).zip_mut_with(&from.slice(edge), |to, &from| *to = convert(from));
    }
    for first in (0..columns).step_by(TILE) {
        let strip: [&[[T; TILE]]; TILE] = std::array::from_fn(|column| {
            let column = from.index_axis_move(Axis(1), first + column);
            column.to_slice().expect("the stride is 1").as_chunks().0
        });
        let mut to = to.slice_mut(s![.., first..first + TILE]);
        let mut to_rows = to.rows_mut().into_iter();
        for index in 0..rows / TILE {
            let mut tile = [[U::default(); TILE]; TILE];
            for (line, column) in tile.iter_mut().zip(&strip) {
                line.iter_mut().zip(&column[index]).for_each(|(to, &from)| *to = convert(from));
            }
            transpose(&mut tile);
            for (line, mut row) in tile.iter().zip(&mut to_rows) {
                row.as_slice_mut().expect("a row's values are adjacent").copy_from_slice(line);
            }
        }
    }
}

/// Interleaving the halves four times transposes a tile, and compiles to a few vector shuffles.
#[inline(always)]
fn transpose<U: Copy>(tile: &mut [[U; TILE]; TILE]) {
    const HALF: usize = TILE * TILE / 2;
    for _ in 0..TILE.ilog2() {
        let old = *tile;
        let (old, new) = (old.as_flattened(), tile.as_flattened_mut());
        for index in 0..HALF {
            (new[2 * index], new[2 * index + 1]) = (old[index], old[HALF + index]);
        }
    }
}
