//! The indices by which the parts of a module refer to each other.

index_type!(ConstId);

index_type!(FuncId);

index_type!(BlockId);

index_type!(AttrsId);

index_type!(InstId);

index_type!(NotesId);

index_type!(ScopeId);

index_type!(CallId);

index_type!(LocationId);

index_type!(GlobalId);

index_type!(AsmId);
