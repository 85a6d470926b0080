use udtf_core::{Collector, table_function};

#[derive(Default)]
struct Count;

#[table_function(output = "ROW<n INT>")]
impl Count {
    #[eval]
    async fn one(&mut self, out: &mut Collector) {
        out.collect(1);
    }
}

fn main() {}
