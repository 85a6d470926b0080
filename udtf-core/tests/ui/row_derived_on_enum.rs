use udtf_core::Row;

#[derive(Row)]
enum Word {
    Short,
}

fn main() {}
