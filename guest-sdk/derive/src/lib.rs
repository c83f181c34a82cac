//! The derive macros of `retick-sdk`, which re-exports and documents them.

use heck::ToKebabCase;
use proc_macro::TokenStream;
use proc_macro2::TokenStream as Tokens;
use quote::quote;
use syn::{Data, DeriveInput, Error, Fields, LitInt, LitStr, Result, parse_macro_input};

/// Makes a struct a component. Options: `#[retick(name = "…", singleton)]`.
#[proc_macro_derive(Component, attributes(retick))]
pub fn component(input: TokenStream) -> TokenStream {
    derive_row(&parse_macro_input!(input), Role::Component)
        .unwrap_or_else(Error::into_compile_error)
        .into()
}

/// Makes a struct an effect. Options: `#[retick(name = "…", budget = N)]`.
#[proc_macro_derive(Effect, attributes(retick))]
pub fn effect(input: TokenStream) -> TokenStream {
    derive_row(&parse_macro_input!(input), Role::Effect)
        .unwrap_or_else(Error::into_compile_error)
        .into()
}

/// Makes a struct a cosmetic event. Option: `#[retick(name = "…")]`.
#[proc_macro_derive(Event, attributes(retick))]
pub fn event(input: TokenStream) -> TokenStream {
    derive_row(&parse_macro_input!(input), Role::Event)
        .unwrap_or_else(Error::into_compile_error)
        .into()
}

/// Lets an enum without data be a field. It is stored as the position of its variant.
#[proc_macro_derive(Field)]
pub fn field(input: TokenStream) -> TokenStream {
    derive_field(&parse_macro_input!(input)).unwrap_or_else(Error::into_compile_error).into()
}

/// Lets a struct be kept through a live swap, field by field.
#[proc_macro_derive(Keep)]
pub fn keep(input: TokenStream) -> TokenStream {
    derive_keep(&parse_macro_input!(input)).unwrap_or_else(Error::into_compile_error).into()
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Component,
    Effect,
    Event,
}

struct Options {
    name: String,
    singleton: bool,
    budget: Option<u32>,
}

fn options(input: &DeriveInput, role: Role) -> Result<Options> {
    let mut options =
        Options { name: input.ident.to_string().to_kebab_case(), singleton: false, budget: None };
    for attribute in input.attrs.iter().filter(|attribute| attribute.path().is_ident("retick")) {
        attribute.parse_nested_meta(|meta| {
            if meta.path.is_ident("name") {
                options.name = meta.value()?.parse::<LitStr>()?.value();
            } else if meta.path.is_ident("singleton") && role == Role::Component {
                options.singleton = true;
            } else if meta.path.is_ident("budget") && role == Role::Effect {
                options.budget = Some(meta.value()?.parse::<LitInt>()?.base10_parse()?);
            } else {
                return Err(meta.error(
                    "expected `name`, `singleton` on a component or `budget` on an effect",
                ));
            }
            Ok(())
        })?;
    }
    Ok(options)
}

fn field_name(field: &syn::Field) -> Result<String> {
    let ident = field.ident.as_ref().map(ToString::to_string).unwrap_or_default();
    let mut name = ident.trim_start_matches("r#").to_kebab_case();
    for attribute in field.attrs.iter().filter(|attribute| attribute.path().is_ident("retick")) {
        attribute.parse_nested_meta(|meta| {
            if !meta.path.is_ident("name") {
                return Err(meta.error("expected `name`"));
            }
            name = meta.value()?.parse::<LitStr>()?.value();
            Ok(())
        })?;
    }
    Ok(name)
}

fn derive_row(input: &DeriveInput, role: Role) -> Result<Tokens> {
    let ty = &input.ident;
    let fields = match &input.data {
        Data::Struct(data) if !matches!(data.fields, Fields::Unnamed(_)) => &data.fields,
        _ => {
            return Err(Error::new_spanned(
                ty,
                "expected a struct with named fields, or with none",
            ));
        }
    };
    let idents: Vec<_> = fields.iter().filter_map(|field| field.ident.as_ref()).collect();
    if role == Role::Effect && idents.first().is_none_or(|first| *first != "source") {
        return Err(Error::new_spanned(
            ty,
            "the first field of an effect must be `source: Entity`",
        ));
    }
    let names = fields.iter().map(field_name).collect::<Result<Vec<_>>>()?;
    let types: Vec<_> = fields
        .iter()
        .map(|field| &field.ty)
        .map(|ty| quote!(<#ty as ::retick_sdk::Field>))
        .collect();
    let ranges: Vec<_> = (0..types.len())
        .map(|index| {
            let before = &types[..index];
            let through = &types[..=index];
            quote!(const { 0 #(+ #before::WORDS)* }..const { 0 #(+ #through::WORDS)* })
        })
        .collect();
    let Options { name, singleton, budget } = options(input, role)?;
    let budget = budget.map_or(quote!(None), |budget| quote!(Some(#budget)));
    let role = match role {
        Role::Component => {
            quote!(impl ::retick_sdk::Component for #ty { const SINGLETON: bool = #singleton; })
        }
        Role::Effect => {
            quote!(impl ::retick_sdk::Effect for #ty { const BUDGET: Option<u32> = #budget; })
        }
        Role::Event => quote!(impl ::retick_sdk::Event for #ty {}),
    };
    Ok(quote! {
        #role
        #[allow(unused_variables)]
        impl ::retick_sdk::Row for #ty {
            const NAME: &'static str = #name;
            const WORDS: usize = 0 #(+ #types::WORDS)*;
            const FIELDS: &'static [(&'static str, ::retick_sdk::FieldKind, usize)] =
                &[#((#names, #types::KIND, #types::WORDS)),*];
            #[inline]
            fn load(words: &[u32]) -> Self {
                Self { #(#idents: #types::load(&words[#ranges])),* }
            }
            #[inline]
            fn store(&self, words: &mut [u32]) {
                #(#types::store(&self.#idents, &mut words[#ranges]);)*
            }
            #[inline]
            fn with_words<R>(&self, then: impl FnOnce(&[u32]) -> R) -> R {
                let mut words = [0; <#ty as ::retick_sdk::Row>::WORDS];
                ::retick_sdk::Row::store(self, &mut words);
                then(&words)
            }
        }
    })
}

fn derive_field(input: &DeriveInput) -> Result<Tokens> {
    let ty = &input.ident;
    let variants: Vec<_> = match &input.data {
        Data::Enum(data)
            if data.variants.iter().all(|variant| matches!(variant.fields, Fields::Unit)) =>
        {
            data.variants.iter().map(|variant| &variant.ident).collect()
        }
        _ => Vec::new(),
    };
    let Some(first) = variants.first() else {
        return Err(Error::new_spanned(ty, "expected an enum whose variants hold no data"));
    };
    let numbers: Vec<u32> = (0..).take(variants.len()).collect();
    Ok(quote! {
        impl ::retick_sdk::Field for #ty {
            const KIND: ::retick_sdk::FieldKind = ::retick_sdk::FieldKind::Uint;
            const WORDS: usize = 1;
            #[inline]
            fn load(words: &[u32]) -> Self {
                match words[0] { #(#numbers => Self::#variants,)* _ => Self::#first }
            }
            #[inline]
            fn store(&self, words: &mut [u32]) {
                words[0] = match self { #(Self::#variants => #numbers),* };
            }
        }
        ::retick_sdk::__keep_field!(#ty);
    })
}

fn derive_keep(input: &DeriveInput) -> Result<Tokens> {
    let ty = &input.ident;
    let fields = match &input.data {
        Data::Struct(data)
            if matches!(data.fields, Fields::Named(_)) && !data.fields.is_empty() =>
        {
            &data.fields
        }
        _ => return Err(Error::new_spanned(ty, "expected a struct with named fields")),
    };
    let idents: Vec<_> = fields.iter().filter_map(|field| field.ident.as_ref()).collect();
    let names: Vec<_> = idents
        .iter()
        .map(|ident| ident.to_string().trim_start_matches("r#").to_kebab_case())
        .collect();
    let types: Vec<_> = fields
        .iter()
        .map(|field| &field.ty)
        .map(|ty| quote!(<#ty as ::retick_sdk::Keep>))
        .collect();
    Ok(quote! {
        impl ::retick_sdk::Keep for #ty {
            fn shape() -> String {
                format!("{{{}}}", [#(format!("{}: {}", #names, #types::shape())),*].join(", "))
            }
            fn write(&self, bytes: &mut Vec<u8>) {
                #(#types::write(&self.#idents, bytes);)*
            }
            fn read(bytes: &mut &[u8]) -> Option<Self> {
                Some(Self { #(#idents: #types::read(bytes)?),* })
            }
            fn parts(&mut self, path: &str, visit: &mut dyn FnMut(&str, &mut dyn ::retick_sdk::__private::Part)) {
                #(#types::parts(&mut self.#idents, &format!("{path}.{}", #names), visit);)*
            }
        }
    })
}
