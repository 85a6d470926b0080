use udtf_core::{Collector, table_function};

#[derive(Default)]
struct Count;

#[table_function(output = "ROW<n INT>")]
impl Count {
    #[eval]
    fn one(&self, out: &mut Collector) {
        out.collect(1);
    }

    fn two(&self, n: i32, out: &mut Collector) {
        out.collect(n);
    }
}

fn main() {}
