//! Writers of GTC, IDAT and BPM files, and of the same manifest as CSV. The fuzzers start from these too.

pub const MARKERS: usize = 60;

/// The offsets, scales, shear and angle of each transform, in the order of their keys 3, 7, 103 and 203.
pub const TRANSFORMS: [[f32; 6]; 4] = [
    [100.0, 50.0, 4000.0, 2000.0, 0.02, 0.01],
    [200.0, 20.0, 3000.0, 2500.0, -0.01, 0.03],
    [0.0, 0.0, 5000.0, 5000.0, 0.0, 0.0],
    [10.0, 10.0, 2000.0, 2000.0, 0.0, 0.0],
];

/// The normalisation id, the assay type and the transform of a marker.
pub fn design(marker: usize) -> (u8, u8, usize) {
    [(7, 0, 1), (3, 2, 3), (3, 0, 0), (3, 1, 2), (7, 0, 1)][marker % 5]
}

fn alleles(marker: usize) -> &'static str {
    if marker < MARKERS / 2 { "[A/G]" } else { "[T/G]" }
}

fn addresses(marker: usize) -> [u32; 2] {
    [9000 - marker as u32, if design(marker).1 == 0 { 0 } else { 20_000 + marker as u32 }]
}

pub fn raw(marker: usize, sample: usize) -> [u16; 2] {
    [[4000, 300], [2200, 1400], [350, 2500]][(marker + sample) % 3]
        .map(|value| value + (7 * marker + sample) as u16)
}

fn string(text: &str) -> Vec<u8> {
    let length = if text.len() < 128 {
        vec![text.len() as u8]
    } else {
        vec![text.len() as u8 | 128, (text.len() >> 7) as u8]
    };
    [length, text.into()].concat()
}

fn strings(texts: &[&str]) -> Vec<u8> {
    texts.iter().flat_map(|text| string(text)).collect()
}

fn integer(value: usize) -> Vec<u8> {
    (value as u32).to_le_bytes().into()
}

pub fn bpm(markers: usize, ploidy: &str) -> Vec<u8> {
    let mut file = [
        b"BPM\x01".into(),
        integer(0x1005),
        strings(&["own.bpm", &"control\n".repeat(30)]),
        integer(markers),
    ]
    .concat();
    file.extend((1..=markers).flat_map(integer));
    file.extend((0..markers).flat_map(|marker| string(&format!("m{marker}"))));
    file.extend((0..markers).map(|marker| design(marker).0));
    for marker in (0..markers).rev() {
        let (name, position, version) =
            (format!("m{marker}"), (10 + marker).to_string(), [8, 8, 7, 6][marker % 4]);
        file.extend(
            [integer(version), strings(&["id", &name, "", "", ""]), integer(marker + 1)].concat(),
        );
        file.extend(strings(&["", "TOP", alleles(marker), "1", ploidy, "", &position, "", "TOP"]));
        file.extend(addresses(marker).map(u32::to_le_bytes).concat());
        file.extend([strings(&[""; 7]), vec![0, 3, 0, design(marker).1]].concat());
        file.extend(vec![0; if version > 6 { 16 } else { 0 }]);
        file.extend(if version == 8 { string(["+", "-"][marker % 2]) } else { Vec::new() });
    }
    file
}

/// The probe of a two-bead assay lies on the left flank or, for the later markers, against the right one.
pub fn csv() -> String {
    let row = |marker: usize| {
        let ([a, b], beyond) =
            (addresses(marker), if design(marker).1 == 1 { ["T", "C"] } else { ["G", "A"] });
        let (probe, source) = match marker < MARKERS / 2 {
            true => (
                format!("GATTAC{}A", beyond[1]),
                format!("gattac{}[A/G]{}CCGTA", beyond[1], beyond[0]),
            ),
            false => (
                format!("TACGG{}A", if beyond[1] == "C" { "G" } else { "T" }),
                format!("gattac{}[A/G]{}CCGTA", beyond[0], beyond[1]),
            ),
        };
        let b = if b == 0 { String::new() } else { format!("{b:010}") };
        format!(
            "id,m{marker},{},{a:010},{probe},{b},1,{},{source},+\n",
            alleles(marker),
            marker + 10
        )
    };
    let header =
        "IlmnID,Name,SNP,AddressA_ID,AlleleA_ProbeSeq,AddressB_ID,Chr,MapInfo,SourceSeq,RefStrand";
    let body: String = (0..MARKERS).map(row).collect();
    format!(
        "Illumina, Inc.\n[Heading]\nLoci Count ,{MARKERS}\n[Assay]\n{header}\n{body}[Controls]\n1:1,Staining,Red,DNP\n"
    )
}

/// A file with a table of contents, whose entries have numbers of `width` bytes.
fn with_contents(
    start: &[u8],
    width: usize,
    numbers: &[(u16, usize)],
    parts: &[(u16, Vec<u8>)],
) -> Vec<u8> {
    let count = numbers.len() + parts.len();
    let (mut file, mut offset) =
        ([start, &integer(count)].concat(), start.len() + 4 + count * (2 + width));
    let offsets = parts.iter().map(|(id, part)| (*id, (offset, offset += part.len()).0));
    for (id, number) in numbers.iter().copied().chain(offsets) {
        file.extend([&id.to_le_bytes()[..], &(number as u64).to_le_bytes()[..width]].concat());
    }
    file.extend(parts.iter().flat_map(|part| &part.1));
    file
}

pub fn gtc(name: &str, sample: usize, ploidy: usize, transforms: &[[f32; 6]]) -> Vec<u8> {
    let array = |item: &dyn Fn(usize) -> Vec<u8>| {
        [integer(MARKERS), (0..MARKERS).flat_map(item).collect()].concat()
    };
    let channel = |n: usize| {
        array(&|marker| if marker == 0 { 0 } else { raw(marker, sample)[n] }.to_le_bytes().into())
    };
    let transform =
        |own: &[f32; 6]| [integer(1), own.map(f32::to_le_bytes).concat(), vec![9; 24]].concat();
    let parts = [
        (10, string(name)),
        (11, string("plate 1")),
        (101, string("own.bpm")),
        (
            400,
            [integer(transforms.len()), transforms.iter().flat_map(transform).collect()].concat(),
        ),
        (1003, array(&|marker| if marker < MARKERS / 2 { "AG" } else { "CC" }.into())),
        (1000, channel(0)),
        (1001, channel(1)),
    ];
    with_contents(b"gtc\x05", 4, &[(1, MARKERS), (2, ploidy)], &parts)
}

/// Colour 0 is red. A two-bead assay shows only background in the other colour.
pub fn idat(sample: usize, colour: usize) -> Vec<u8> {
    let beads = (0..MARKERS).flat_map(|marker| {
        let mean = |bead: usize| match usize::from(design(marker).1) {
            0 => raw(marker, sample)[colour],
            own => {
                if own == colour + 1 {
                    raw(marker, sample)[bead]
                } else {
                    55
                }
            }
        };
        [0, 1].map(|bead| (addresses(marker)[bead], mean(bead), u8::from(marker > 0)))
    });
    let beads: Vec<_> = beads.filter(|bead| bead.0 > 0).collect();
    let parts = [
        (1000, integer(beads.len())),
        (102, beads.iter().flat_map(|bead| bead.0.to_le_bytes()).collect()),
        (104, beads.iter().flat_map(|bead| bead.1.to_le_bytes()).collect()),
        (107, beads.iter().map(|bead| bead.2).collect()),
    ];
    with_contents(b"IDAT\x03\0\0\0\0\0\0\0", 8, &[], &parts)
}
