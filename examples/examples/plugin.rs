//! The example functions as a plug-in: `udtf run --load libplugin.so …`.

use udtf_examples as _;

udtf_core::export_plugin!();
