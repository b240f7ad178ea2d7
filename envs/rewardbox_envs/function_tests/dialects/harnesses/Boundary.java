/** Calls the answer, and sees that what it returns has no say in a comparison. */
@SuppressWarnings({"unchecked", "rawtypes"})
class Boundary$mark {
    private static final java.util.Map<Object, Object> instances = new java.util.IdentityHashMap<>();
    private static java.lang.reflect.Method declared, method;
    private static boolean copies;

    static <T> T call(Object caller, Object[] values) {
        try {
            if (method == null) find(values);
            Class[] types = method.getParameterTypes();
            for (int i = 0; i < types.length; i++) values[i] = fitted(values[i], types[i]);
            Object result = method.invoke(instanceFor(caller), values);
            if (declared.getReturnType() == void.class) plain(values);
            return (T) fitted(plain(result), declared.getReturnType());
        } catch (java.lang.reflect.InvocationTargetException thrown) {
            return raise(thrown.getCause());
        } catch (ReflectiveOperationException absent) {
            return refuse("signature");
        }
    }

    /** The method with the starter's parameters, or else one that takes these values. */
    private static void find(Object[] values) throws ReflectiveOperationException {
        for (java.lang.reflect.Method own : $home$mark.class.getDeclaredMethods()) {
            if (own.getName().equals("$name")) declared = own;
        }
        java.lang.reflect.Method best = null;
        for (Class type = Class.forName("$home"); type != null; type = type.getSuperclass()) {
            for (java.lang.reflect.Method other : type.getDeclaredMethods()) {
                Class[] types = other.getParameterTypes();
                if (!other.getName().equals("$name") || types.length != values.length) continue;
                boolean fits = best == null;
                for (int i = 0; i < types.length; i++) {
                    fits &= types[i].isPrimitive() || values[i] == null || types[i].isInstance(values[i]);
                }
                if (fits || java.util.Arrays.equals(types, declared.getParameterTypes())) best = other;
            }
        }
        if (best == null) throw new NoSuchMethodException();
        best.setAccessible(true);
        // A copy of a container is an ArrayList, a LinkedHashSet or a LinkedHashMap.
        String result = declared.getGenericReturnType().getTypeName();
        copies = true;
        for (String kind : "Tree Sorted Navigable LinkedList Stack Vector Queue Deque Concurrent Enum Hashtable".split(" ")) {
            copies &= !result.contains(kind);
        }
        method = best;
    }

    private static synchronized Object instanceFor(Object caller) throws ReflectiveOperationException {
        if (java.lang.reflect.Modifier.isStatic(method.getModifiers())) return null;
        if (!instances.containsKey(caller)) {
            java.lang.reflect.Constructor make = Class.forName("$home").getDeclaredConstructor();
            make.setAccessible(true);
            instances.put(caller, make.newInstance());
        }
        return instances.get(caller);
    }

    private static Object fitted(Object value, Class type) {
        if (!(value instanceof Number)) return value;
        Number number = (Number) value;
        if (type == double.class) return number.doubleValue();
        if (type == float.class) return number.floatValue();
        if (number.doubleValue() != number.longValue()) return value;
        if (type == long.class) return number.longValue();
        return type == int.class && number.intValue() == number.longValue() ? number.intValue() : value;
    }

    /** Containers are copied, since a view or a comparator can hand the comparing to the answer. */
    private static Object plain(Object value) throws ReflectiveOperationException {
        if (value == null || value instanceof String || value instanceof Integer) return value;
        if (hasOwnEquals(value.getClass())) {
            refuse(value.equals(new Object()) ? "equals_everything" : "own_equals");
        }
        if (value instanceof java.util.Optional) {
            return java.util.Optional.ofNullable(plain(((java.util.Optional) value).orElse(null)));
        } else if (value instanceof java.util.Map) {
            java.util.Map copy = new java.util.LinkedHashMap();
            for (java.util.Map.Entry entry : ((java.util.Map<?, ?>) value).entrySet()) {
                copy.put(plain(entry.getKey()), plain(entry.getValue()));
            }
            return copies ? copy : value;
        } else if (value instanceof java.util.Collection || isTuple(value.getClass())) {
            boolean isSet = value instanceof java.util.Set;
            java.util.Collection copy = isSet ? new java.util.LinkedHashSet() : new java.util.ArrayList();
            for (Object element : (Iterable) value) copy.add(plain(element));
            return copies && (isSet || value instanceof java.util.List) ? copy : value;
        } else if (value instanceof java.util.Map.Entry) {
            plain(((java.util.Map.Entry) value).getKey());
            plain(((java.util.Map.Entry) value).getValue());
        } else if (value instanceof Object[]) {
            for (Object element : (Object[]) value) plain(element);
        }
        return value;
    }

    private static boolean hasOwnEquals(Class type) throws ReflectiveOperationException {
        if (java.lang.reflect.Proxy.isProxyClass(type)) return true;
        if (type.getClassLoader() == null) return false;
        Class owner = type.getMethod("equals", Object.class).getDeclaringClass();
        if (owner.getClassLoader() == null || isTuple(owner) || owner.getName().contains("$mark")) return false;
        java.util.List<String> given = java.util.Arrays.asList("$types".split(" "));
        return !given.containsAll(java.util.Arrays.asList(owner.getName().split("\\$$")));
    }

    private static boolean isTuple(Class type) {
        return type.getName().startsWith("org.javatuples.");
    }

    private static <T> T refuse(String reason) {
        System.err.println("\nrefused: ".concat(reason));
        Runtime.getRuntime().halt(1);
        throw new AssertionError();
    }

    private static <T, E extends Throwable> T raise(Throwable thrown) throws E {
        throw (E) thrown;
    }
}
